// The protocols of Anthropic, OpenAI and Google, as far as a scripted model needs them.

import { messages as dshMessages } from '../../harness/wires.mjs';

/**
 * @typedef {import('../../harness/model.mjs').Wire} Wire
 * @typedef {{from: 'model' | 'tool' | 'user' | 'system', text: string}} Entry
 */

/** @type {Wire} */
export const messages = {
  path: /\/v1\/messages(\?|$)/,
  read(body) {
    const history = body.messages.flatMap(({ role, content }) =>
      partsOf(content).map((part) => {
        if (part.type === 'tool_result') return { from: 'tool', text: textIn(part.content) };
        return { from: role === 'assistant' ? 'model' : role, text: part.text ?? '' };
      }),
    );
    return requestOf(body, history, body.tools);
  },
  write: dshMessages.write,
};

/** @type {Wire} */
export const responses = {
  path: /\/responses$/,
  read(body) {
    const history = body.input.map(({ type, role, output, content }) => {
      if (type === 'function_call_output') return { from: 'tool', text: textIn(output) };
      return { from: { user: 'user', developer: 'system' }[role] ?? 'model', text: textIn(content) };
    });
    return requestOf(body, history, body.tools);
  },
  write(reply, newId) {
    const id = newId();
    const item =
      typeof reply === 'string'
        ? { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text: reply }] }
        : { type: 'function_call', call_id: id, name: reply.tool, arguments: JSON.stringify(reply.args) };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ];
  },
};

/** @type {Wire} */
export const generateContent = {
  path: /:streamGenerateContent/,
  read(body) {
    const history = body.contents.flatMap(({ role, parts }) =>
      parts.map(({ text = '', functionResponse }) =>
        functionResponse
          ? { from: 'tool', text: Object.values(functionResponse.response).join('\n') }
          : { from: role, text },
      ),
    );
    return requestOf(
      body,
      history,
      body.tools?.flatMap((tool) => tool.functionDeclarations ?? []),
    );
  },
  write(reply) {
    const part = typeof reply === 'string' ? { text: reply } : { functionCall: { name: reply.tool, args: reply.args } };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ candidates: [{ finishReason: 'STOP', content: { role: 'model', parts: [part] } }], usageMetadata }];
  },
};

/**
 * @param {any} body
 * @param {Entry[]} history
 * @param {{name?: string}[]} [tools]
 * @returns {import('../../harness/model.mjs').Request}
 */
function requestOf(body, history, tools = []) {
  const textsIn = (entries, ...senders) => entries.filter(({ from }) => senders.includes(from)).map(({ text }) => text);
  const news = history.slice(history.findLastIndex(({ from }) => from === 'model') + 1);
  const results = textsIn(news, 'tool');
  return {
    session: '',
    results,
    result: results.join('\n'),
    notices: textsIn(news, 'user', 'system'),
    prompts: textsIn(history, 'user'),
    tools: tools.map(({ name }) => name),
    body,
  };
}

/** @param {string | any[] | undefined} content */
function partsOf(content) {
  return typeof content === 'string' ? [{ text: content }] : (content ?? []);
}

/** @param {string | any[] | undefined} content */
function textIn(content) {
  return partsOf(content)
    .map(({ text }) => text ?? '')
    .join('\n');
}
