// A model on loopback that follows scripts.

import { once } from 'node:events';
import http from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { chatCompletions, messages } from './wires.mjs';

const SCRIPT_MARK = /\[script (\d+)\]/g;

/**
 * What the host sent to get one reply.
 * @typedef {object} Request
 * @property {string} session
 * @property {string[]} results the tool results since the last reply
 * @property {string} result the same, as one text
 * @property {string[]} notices the user messages since the last reply, such as a job's completion
 * @property {string[]} prompts every user message so far
 * @property {string[]} tools the names of the tools on offer
 * @property {string} system the system prompt
 * @property {Record<string, {description: string, parameters: object}>} schemas of those tools, by name
 * @property {any} body the whole request
 */

/**
 * One tool call, several at once, or a text that ends the turn.
 * @typedef {{tool: string, args: object}} Call
 * @typedef {Call | Call[] | string} Reply
 */

/**
 * A reply, or a function that runs while the host waits for one. If the function returns
 * neither a call nor a string, the next step answers the same request.
 * @typedef {Reply | ((request: Request) => Reply | void | Promise<Reply | void>)} Step
 */

/**
 * One provider's protocol.
 * @typedef {object} Wire
 * @property {RegExp} path of the requests that want a reply
 * @property {(body: any, headers: http.IncomingHttpHeaders) => Request} read
 * @property {(reply: Reply, newId: () => string) => object[]} write the events to stream
 */

export class Model {
  #wire;
  /** @type {Request[]} */
  requests = [];
  /** @type {Step[][]} */
  #scripts = [];
  /** @type {unknown[]} */
  #failures = [];
  #callCount = 0;
  #server = http.createServer((incoming, response) => {
    this.#answer(incoming, response).catch((error) => response.destroy(error));
  });

  /** @param {Wire} [wire] */
  constructor(wire = messages) {
    this.#wire = wire;
  }

  async listen(port = 0) {
    await once(this.#server.listen(port, '127.0.0.1'), 'listening');
  }

  get port() {
    return this.#server.address().port;
  }

  /**
   * @param {Step[]} steps played once, in order; after them every reply is "done"
   * @returns {string} the prompt that makes an agent or subagent follow them
   */
  script(steps) {
    return `Follow [script ${this.#scripts.push([...steps]) - 1}].`;
  }

  /** Throws what a step threw. That happened in a request handler, where the test cannot see it. */
  throwIfFailed() {
    if (this.#failures.length > 0) throw this.#failures.splice(0)[0];
  }

  /** Throws if a step was never reached, since its assertions would pass unseen. */
  throwIfUnfinished() {
    const index = this.#scripts.findIndex((steps) => steps.length > 0);
    if (index < 0) return;
    throw new Error(`script ${index} has ${this.#scripts[index].length} unplayed step(s)`);
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /**
   * @param {http.IncomingMessage} incoming
   * @param {http.ServerResponse} response
   */
  async #answer(incoming, response) {
    const body = await textOf(incoming);
    if (!body || !this.#wire.path.test(incoming.url)) return void response.writeHead(404).end('{}');
    const request = this.#wire.read(JSON.parse(body), incoming.headers);
    // Hosts also ask for a title for each session. That request offers no tools.
    const reply = request.tools.length > 0 ? await this.#play(request) : 'Scripted session';
    response.setHeader('content-type', 'text/event-stream');
    for (const event of this.#wire.write(reply, () => `call-${++this.#callCount}`)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(this.#wire === chatCompletions ? 'data: [DONE]\n\n' : '');
  }

  /**
   * @param {Request} request
   * @returns {Promise<Reply>}
   */
  async #play(request) {
    this.requests.push(request);
    // The newest mark counts: a later prompt, or a forked subagent, carries the older ones too.
    const prompts = request.prompts.join('\n');
    const steps = this.#scripts[[...prompts.matchAll(SCRIPT_MARK)].at(-1)?.[1]] ?? [];
    try {
      while (steps.length > 0) {
        const step = steps.shift();
        const reply = typeof step === 'function' ? await step(request) : step;
        if (isReply(reply)) return reply;
      }
    } catch (error) {
      this.#failures.push(error);
      steps.length = 0;
    }
    return 'done';
  }
}

/**
 * @param {string} tool
 * @param {object} [args]
 * @returns {Call}
 */
export function call(tool, args = {}) {
  return { tool, args };
}

/**
 * @param {string} command
 * @param {object} [args] more arguments, such as `run_in_background`
 */
export function bash(command, args = {}) {
  return call('bash', { description: 'Scripted command', command, ...args });
}

/**
 * @param {string} command
 * @param {object} [args] more arguments, such as `cwd`
 */
export function runCommand(command, args = {}) {
  return call('run_command', { command, ...args });
}

/** @param {string} prompt from `Model.script`. The call returns at once. */
export function subagent(prompt) {
  return call('subagent', { description: 'Scripted subagent', prompt });
}

/** A step such as `() => waitFor(...)` returns a value that is not meant as a reply. */
function isReply(value) {
  return typeof value === 'string' || [value].flat()[0]?.tool !== undefined;
}
