// JSON routes on the host's web server, which checks nothing about a caller itself.

import { BlockList, isIP } from 'node:net';
import { Failure } from './bridge.js';
import { hostTrusts } from './host.js';
import { messageOf } from './text.js';

const MAX_BODY_BYTES = 16 * 1024;
const DESKTOP_ORIGIN = 'dsh-app://app';
/** @type {Record<string, number | undefined>} by a failure's code */
const STATUSES = {
  usage: 400,
  ambiguous: 400,
  untrusted: 403,
  not_found: 404,
  wrong_method: 405,
  refused: 409,
  would_end: 409,
  daemon_unavailable: 503,
};
const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/**
 * @typedef {import('node:http').IncomingMessage} Request
 * @typedef {object} Route
 * @property {'GET' | 'POST'} method
 * @property {(body: Record<string, unknown>, query: URLSearchParams) => Promise<object>} answer may throw a `Failure`
 */

/**
 * Serves the routes whenever the host has a web server.
 * @param {Pick<import('../plugin.js').Plugin, 'ctx' | 'part'>} plugin
 * @param {string} prefix such as `/resource-lease/api`
 * @param {Record<string, Route>} routes by the rest of the path, such as `/leases`
 * @returns {{dispose(): unknown}}
 */
export function serve({ ctx, part }, prefix, routes) {
  /**
   * @param {Request} request
   * @param {import('node:http').ServerResponse} response
   */
  async function answer(request, response) {
    if (!(hostTrusts(ctx, request) ?? isLocal(request))) {
      throw new Failure('untrusted', 'this caller is not trusted');
    }
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://localhost');
    const name = pathname.slice(prefix.length);
    if (!Object.hasOwn(routes, name)) throw new Failure('not_found', 'there is no such route');
    const route = routes[name];
    if (request.method !== route.method) {
      response.setHeader('allow', route.method);
      throw new Failure('wrong_method', `this route takes ${route.method}`);
    }
    return route.answer(await readBody(request), searchParams);
  }

  /** @type {import('@deepseek-ai/dsh-host-webserver').WebRoute['handler']} */
  async function handler(request, response) {
    const body = await answer(request, response).catch((error) => {
      response.statusCode = STATUSES[error?.code] ?? 500;
      return { ok: false, error: messageOf(error), code: error instanceof Failure ? error.code : 'system' };
    });
    // Otherwise the rest of a refused body would have to be read.
    if (!request.complete) response.setHeader('connection', 'close');
    response.setHeader('content-type', 'application/json; charset=utf-8');
    response.setHeader('cache-control', 'no-store');
    response.setHeader('x-content-type-options', 'nosniff');
    response.end(JSON.stringify(body));
  }

  return ctx.inject(['webServer'], (web) => {
    part.attempt(() => web.effect(() => web.webServer.register({ kind: 'prefix', path: prefix, handler })));
  });
}

/**
 * Whether a request comes from this machine, and not from another site's page.
 * @param {Request} request
 */
function isLocal({ socket, headers }) {
  if (!isLoopback(socket.remoteAddress ?? '')) return false;
  if (headers.origin === DESKTOP_ORIGIN) return true;
  const host = URL.parse(`http://${headers.host}`);
  if (!host || !(host.hostname === 'localhost' || isLoopback(host.hostname))) return false;
  if (headers['sec-fetch-site'] === 'cross-site') return false;
  return headers.origin === undefined || URL.parse(headers.origin)?.host === host.host;
}

/** @param {string} name an address, in brackets or not */
function isLoopback(name) {
  const address = name.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(address);
  return family !== 0 && LOOPBACK.check(address, family === 6 ? 'ipv6' : 'ipv4');
}

/**
 * @param {Request} request
 * @returns {Promise<Record<string, unknown>>}
 */
async function readBody(request) {
  let bytes = Buffer.alloc(0);
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_BODY_BYTES) {
      throw new Failure('usage', `the body is over the limit of ${MAX_BODY_BYTES} bytes`);
    }
  }
  let body;
  try {
    body = JSON.parse(new TextDecoder().decode(bytes).trim() || '{}');
  } catch (error) {
    throw new Failure('usage', `the body is not JSON: ${messageOf(error)}`);
  }
  if (typeof body !== 'object' || body === null || Array.isArray(body)) {
    throw new Failure('usage', 'the body must be a JSON object');
  }
  return body;
}
