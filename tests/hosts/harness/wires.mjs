// The protocols that DSH speaks to a model: Anthropic's in 0.2.1, and OpenAI's in 0.1.0.

/** @typedef {import('./model.mjs').Wire} Wire */

const partsOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const textIn = (content) => partsOf(content).map((part) => part.text ?? '').join('');

/** @type {Wire} */
export const messages = {
  path: /\/v1\/messages(\?|$)/,
  read(body, headers) {
    const history = body.messages.flatMap(({ role, content }) =>
      partsOf(content).map((part) =>
        part.type === 'tool_result' ? { role: 'tool', text: textIn(part.content) } : { role, text: part.text ?? '' },
      ),
    );
    const schemas = body.tools?.map(({ input_schema: parameters, ...rest }) => ({ ...rest, parameters }));
    return requestOf(body, headers, [{ role: 'system', text: textIn(body.system) }, ...history], schemas);
  },
  write(reply, newId) {
    const isText = typeof reply === 'string';
    const usage = { input_tokens: 1, output_tokens: 1 };
    const blocks = isText
      ? [[{ type: 'text', text: '' }, { type: 'text_delta', text: reply }]]
      : [reply].flat().map(({ tool, args }) => [
          { type: 'tool_use', id: newId(), name: tool, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(args) },
        ]);
    return [
      { type: 'message_start', message: { id: newId(), type: 'message', role: 'assistant', model: 'fake', content: [], usage } },
      ...blocks.flatMap(([block, delta], index) => [
        { type: 'content_block_start', index, content_block: block },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason: isText ? 'end_turn' : 'tool_use' }, usage },
      { type: 'message_stop' },
    ];
  },
};

/** @type {Wire} */
export const chatCompletions = {
  path: /\/chat\/completions/,
  read(body, headers) {
    const history = body.messages.map(({ role, content }) => ({ role, text: textIn(content) }));
    return requestOf(body, headers, history, body.tools?.map((tool) => tool.function));
  },
  write(reply, newId) {
    const isText = typeof reply === 'string';
    const toolCall = ({ tool, args }, index) => ({
      index,
      id: newId(),
      type: 'function',
      function: { name: tool, arguments: JSON.stringify(args) },
    });
    const message = isText ? { content: reply } : { tool_calls: [reply].flat().map(toolCall) };
    const choice = { index: 0, delta: { role: 'assistant', ...message }, finish_reason: isText ? 'stop' : 'tool_calls' };
    return [{ choices: [choice], usage: { prompt_tokens: 1, completion_tokens: 1 } }];
  },
};

/** @returns {import('./model.mjs').Request} */
function requestOf(body, headers, history, schemas = []) {
  const news = history.slice(history.findLastIndex(({ role }) => role === 'assistant') + 1);
  const textsOf = (entries, wanted) => entries.filter(({ role }) => role === wanted).map(({ text }) => text);
  const results = textsOf(news, 'tool');
  return {
    session: headers['x-deepseek-harness-session-id'],
    results,
    result: results.join('\n'),
    notices: textsOf(news, 'user'),
    prompts: textsOf(history, 'user'),
    system: textsOf(history, 'system').join('\n'),
    tools: schemas.map(({ name }) => name),
    schemas: Object.fromEntries(schemas.map((schema) => [schema.name, schema])),
    body,
  };
}
