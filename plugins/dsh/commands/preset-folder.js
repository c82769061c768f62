// Writes a preset for a host that keeps each in a folder.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { expandHomePath } from '@deepseek-ai/dsh-home-paths';

/** A top-level row, as text: parsing and writing the file would lose its comments and scripts. */
const ROW = /^- .*\n(?:[ \t].*\n)*/gm;
const DISABLED = /^ {2}disabled: (?:!!js )?(.*)\n/m;
/** The folder outlasts the plugin, so the host itself decides whether its own shell is needed. */
const HAS_OURS = "ctx.get('tools')?.get('run_command') !== undefined";

/**
 * @param {import('../types.js').Context} ctx one that injects `agentPresets`
 * @param {{id: string, name: string, description: string}} preset
 * @param {RegExp} shellTool matches the rows that give way to `run_command`
 */
export async function writePresetFolder({ agentPresets }, { id, name, description }, shellTool) {
  const root = agentPresets.roots.findLast(({ trust }) => trust === 'user');
  if (!root) return;
  const standard = `${(await agentPresets.read('standard')).replaceAll('\r\n', '\n').trimEnd()}\n`;
  const rows = standard.replace(ROW, (row) => (shellTool.test(row) ? givingWay(row) : row));
  install(path.resolve(expandHomePath(root.path), id), rows, `name: ${name}\ndescription: ${description}\n`);
}

/** @param {string} row */
function givingWay(row) {
  const condition = `(${DISABLED.exec(row)?.[1] ?? false}) || ${HAS_OURS}`;
  return `${row.replace(DISABLED, '')}  disabled: !!js ${JSON.stringify(condition)}\n`;
}

/**
 * @param {string} folder
 * @param {string} rows
 * @param {string} metadata
 */
function install(folder, rows, metadata) {
  const file = path.join(folder, 'agent.cordis.yml');
  const present = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined;
  const isEdited = present !== undefined && present !== signed(present.slice(present.indexOf('\n') + 1));
  if (isEdited || present === signed(rows)) return;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const metadataFile = path.join(folder, 'preset.yml');
  if (!fs.existsSync(metadataFile)) fs.writeFileSync(metadataFile, metadata);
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
