// This folder runs inside Pi and imports no package. These types are the part of Pi's extension API that it uses.

/** A model in Pi's catalogue. */
export interface Model {
  provider: string;
  id: string;
  baseUrl: string;
  input: string[];
}

/** Pi's dialogs. One that is dismissed resolves with `undefined`, or with `false` for `confirm`. */
export interface Dialogs {
  select(title: string, options: string[], more?: { signal?: AbortSignal }): Promise<string | undefined>;
  input(title: string, placeholder?: string, more?: { signal?: AbortSignal }): Promise<string | undefined>;
  confirm(title: string, message: string): Promise<boolean>;
  editor(title: string, prefill?: string): Promise<string | undefined>;
}

/** Pi's models and their credentials. */
export interface ModelRegistry {
  /** Not public, but the only way to do what `--api-key` does without putting the key in an argument. */
  runtime: { setRuntimeApiKey(provider: string, apiKey: string): Promise<void> };
  find(provider: string, id: string): Model | undefined;
  getProviderAuth(provider: string): Promise<{ source?: string } | undefined>;
  getProviderAuthStatus(provider: string): { source?: string };
  getApiKeyAndHeaders(
    model: Model,
  ): Promise<{ ok: true; apiKey?: string; headers?: Record<string, string | null> } | { ok: false; error: string }>;
  getRegisteredProviderIds(): readonly string[];
}

/** What Pi gives every handler. */
export interface Context {
  ui: Dialogs & { setStatus(key: string, text: string): void; notify(message: string, type: 'warning'): void };
  model: Model;
  modelRegistry: ModelRegistry;
  sessionManager: { getLeafId(): string | null };
  signal?: AbortSignal;
  abort(): void;
}

/** A tool of an extension. */
export interface Tool<Input> {
  name: string;
  label: string;
  description: string;
  parameters: object;
  exposure?: 'model-only';
  execute(id: string, input: Input, signal: AbortSignal, onUpdate: unknown, context: Context): Promise<object>;
}

/** The events that we handle, by name. */
export interface Events {
  session_start: unknown;
  input: { source: string };
  before_agent_start: { systemPromptOptions: { skills?: { name: string; filePath: string }[] } };
  agent_start: unknown;
  turn_end: { toolResults: { toolName: string; isError: boolean }[] };
  agent_settled: unknown;
  model_select: { model: Model };
  cache_warming_decision: unknown;
  tool_call: { toolCallId: string; toolName: string; input: object };
  tool_execution_update: { toolCallId: string; partialResult?: { details?: { fullOutputPath?: string } } };
  tool_result: { toolCallId: string; content: { text?: string }[]; details?: { fullOutputPath?: unknown } };
}

/** A command of an extension. */
export interface Command {
  handler(text: string, context: Context & { waitForIdle(): Promise<void> }): Promise<void>;
}

/** What the package of the running Pi exports. */
export interface PiPackage {
  VERSION: string;
  createMcpExtension(options: { loadConfig(): { servers: []; errors: [] } }): (pi: Pi) => void;
}

/** What Pi gives an extension. */
export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  registerTool<Input>(tool: Tool<Input>): void;
  registerCommand(name: string, command: Command): void;
  /** Throws if the entry is not valid. */
  registerMcpServer(name: string, entry: object): void;
  getAllTools(): { name: string; parameters: object; sourceInfo: { source: string } }[];
  setModel(model: Model): Promise<boolean>;
  setThinkingLevel(level: string): void;
}
