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
  dispose(): Promise<void>;
  event(input: { event: HostEvent }): Promise<void>;
  'chat.message'(input: { sessionID: string }, output: { message: Choice }): Promise<void>;
  'experimental.chat.system.transform'(input: { sessionID?: string }, output: { system: string[] }): Promise<void>;
  'shell.env'(input: { sessionID?: string }, output: { env: Record<string, string> }): Promise<void>;
  'tool.execute.before'(call: Call, output: { args?: unknown }): Promise<void>;
  'tool.execute.after'(call: Call & { args?: unknown }, result?: { output?: unknown }): Promise<void>;
}

export type Version1 = (input: { client: Client; directory: string }) => Promise<Hooks>;

interface Text {
  type: string;
  text?: string;
}

interface Execution extends Call {
  input: unknown;
  result?: { content?: string | Text[] };
}

interface Context {
  location: { directory: string };
  event: {
    subscribe(options: { signal: AbortSignal }): AsyncIterable<{ type: string; data?: { sessionID?: string } }>;
  };
  session: {
    hook(name: 'context', listener: (request: { sessionID: string; system: Text[] }) => Promise<void>): Promise<unknown>;
    get(input: { sessionID: string }): Promise<{ parentID?: string }>;
    synthetic(input: { sessionID: string; text: string }): Promise<unknown>;
  };
  tool: {
    hook(name: 'execute.before' | 'execute.after', listener: (call: Execution) => Promise<void>): Promise<unknown>;
  };
}

export type Version2 = (context: Context) => Promise<() => void>;
