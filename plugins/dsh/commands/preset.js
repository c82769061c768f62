// The preset `background-shell`: the host's standard one, with `run_command` as its only shell.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { expandHomePath } from '@deepseek-ai/dsh-home-paths';
import { messageOf, warn } from '../core/text.js';

const ID = 'background-shell';
const METADATA = `name: Background shell
description: The standard agent, with run_command as its only shell. Long commands move to the background.
`;
/** A top-level row, as text: parsing and writing the file would lose its comments and scripts. */
const ROW = /^- .*\n(?:[ \t].*\n)*/gm;
const SHELL_TOOL = /name: .?@deepseek-ai\/dsh-tool-(bash|pwsh)\b/;

/** @param {import('../index.js').Plugin} plugin */
export function apply({ ctx }) {
  ctx.inject(['agentPresets'], async ({ agentPresets }) => {
    const root = agentPresets.roots.findLast(({ trust }) => trust === 'user');
    if (!root) return;
    try {
      install(path.resolve(expandHomePath(root.path), ID), withoutShells(await agentPresets.read('standard')));
    } catch (error) {
      warn(`cannot install the preset ${ID}: ${messageOf(error)}`);
    }
  });
}

/** @param {string} standard */
function withoutShells(standard) {
  const rows = `${standard.replaceAll('\r\n', '\n').trimEnd()}\n`;
  const rest = rows.replace(ROW, (row) => (SHELL_TOOL.test(row) ? '' : row));
  if (rest === rows) throw new Error("DSH's standard preset has no shell tool that ostler knows");
  return rest;
}

/**
 * @param {string} folder
 * @param {string} rows
 */
function install(folder, rows) {
  const file = path.join(folder, 'agent.cordis.yml');
  const present = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined;
  const isEdited = present !== undefined && present !== signed(present.slice(present.indexOf('\n') + 1));
  if (isEdited || present === signed(rows)) return;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const metadata = path.join(folder, 'preset.yml');
  if (!fs.existsSync(metadata)) fs.writeFileSync(metadata, METADATA);
  // Another host may be reading it.
  const draft = `${file}.${process.pid}`;
  fs.writeFileSync(draft, signed(rows));
  fs.renameSync(draft, file);
}

/** @param {string} rows */
function signed(rows) {
  const checksum = createHash('sha256').update(rows).digest('hex').slice(0, 16);
  return `# ostler derives this from DSH's standard preset until you edit it. Checksum ${checksum}\n${rows}`;
}
