// As much of OpenCode's plugin interface as ostler uses.

export interface Choice {
  agent?: string;
  model?: { providerID: string; modelID: string };
}

interface Client {
  session: {
    promptAsync(request: {
      path: { id: string };
      body: Choice & { parts: { type: 'text'; text: string }[] };
    }): Promise<unknown>;
  };
}

interface HostEvent {
  type: string;
  properties: { sessionID?: string; info?: { id: string; parentID?: string } };
}

interface Call {
  tool: string;
  sessionID: string;
}

interface Hooks {
  event(input: { event: HostEvent }): Promise<void>;
  'chat.message'(input: { sessionID: string }, output: { message: Choice }): Promise<void>;
  'shell.env'(input: { sessionID?: string }, output: { env: Record<string, string> }): Promise<void>;
  'tool.execute.before'(call: Call, output: { args?: { command?: unknown } }): Promise<void>;
  'tool.execute.after'(call: Call & { args?: { command?: unknown } }, result?: { output?: unknown }): Promise<void>;
}

export type Plugin = (input: { client: Client }) => Promise<Hooks>;
