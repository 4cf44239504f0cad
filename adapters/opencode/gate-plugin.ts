// A plugin that runs inside opencode, from a copy of this file alone, so it may import nothing but Node's own modules.
// opencode's rules cannot hold a mode: saved approvals outrank them, a command such as `> file` asks nothing, and a
// plugin's tool asks only if it wants to.
import { readFile } from 'node:fs/promises';

/** The plugin's id. It is also the action under which the plugin asks about a whole tool call. */
export const GATE = 'reins';

/** The file, beside the plugin, that holds its options. */
export const GATE_OPTIONS_FILE = 'options.json';

/** How a model call that `onlyProvider` stops is reported. */
export const OTHER_PROVIDER = 'The key in auth is for another provider';

/** What the host tells the plugin. */
export interface GateOptions {
  /** Added to the system prompt of every agent. */
  instructions: string;
  /** Variables of the server that its commands do not get. */
  hiddenVariables: string[];
  /** A turn or a sub-agent may name any model, and another provider would be paid with another credential. */
  onlyProvider?: string;
  maxRetries?: number;
}

/** These ask by themselves, as `read` or `edit`, once they know which files they will touch. */
const FILE_TOOLS = ['read', 'write', 'edit', 'patch'];

/** These have no effect of their own. A sub-agent's calls pass the gate too. */
const HARMLESS_TOOLS = ['question', 'subagent', 'todowrite'];

interface Permission {
  sessionID: string;
  agent?: string;
  action: string;
  resources: readonly string[];
  metadata?: Record<string, unknown>;
  source?: { type: 'tool'; messageID: string; id: string };
}

interface ToolCall {
  sessionID: string;
  agent: string;
  messageID: string;
  id: string;
  tool: string;
  input: { background?: unknown; path?: unknown; patchText?: unknown } | null;
}

type Hook<Name, Event> = (name: Name, handler: (event: Event) => unknown) => Promise<unknown>;

/** The part of opencode's plugin API that is used here. */
interface Context {
  tool: { hook: Hook<'execute.before', ToolCall> };
  permission: {
    hook: Hook<'evaluate', Permission & { effect: string; message?: string }>;
    assert(permission: Permission): Promise<void>;
  };
  session: {
    hook: Hook<'context', { sessionID: string; system: object[]; tools: object }> &
      Hook<'model.request', { model: { providerID: string } }> &
      Hook<'retry', { attempt: number; decision: { retry: boolean } }>;
  };
  shell: { hook: Hook<'create.before', { env: Record<string, unknown> }> };
}

export default { id: GATE, setup };

async function setup(context: Context): Promise<void> {
  const options: GateOptions = JSON.parse(await readFile(new URL(GATE_OPTIONS_FILE, import.meta.url), 'utf8'));
  await gateTools(context);
  await context.shell.hook('create.before', ({ env }) => {
    for (const name of options.hiddenVariables) delete env[name];
  });
  await context.session.hook('context', ({ system }) => {
    if (options.instructions) system.push({ type: 'text', text: options.instructions });
  });
  await context.session.hook('model.request', ({ model: { providerID } }) => {
    const { onlyProvider = providerID } = options;
    if (providerID !== onlyProvider) throw new Error(`${OTHER_PROVIDER}. Choose a model of ${onlyProvider}.`);
  });
  await context.session.hook('retry', (failure) => {
    // The first retry is attempt 2.
    if (failure.attempt - 1 > (options.maxRetries ?? Infinity)) failure.decision = { retry: false };
  });
}

/** Makes each tool call ask the host once. */
async function gateTools({ tool, permission, session }: Context): Promise<void> {
  // opencode rejects all of a session's open requests together with one of them, so only one is open at a time.
  const queues = new Map<string, Promise<unknown>>();
  const ask = ({ sessionID, agent, action, resources, metadata, source }: Permission): Promise<void> => {
    const request = { sessionID, agent, action, resources, source, metadata: { ...metadata, [GATE]: true } };
    const answered = Promise.allSettled([queues.get(sessionID)]).then(() => permission.assert(request));
    queues.set(sessionID, answered);
    return answered;
  };

  // opencode looks a tool up only after the next hook, and nobody should be asked about one that does not exist.
  const offered = new Map<string, object>();
  await session.hook('context', ({ sessionID, tools }) => {
    // No rule can hide this one without hiding the edit tools too.
    Reflect.deleteProperty(tools, 'opencode_worktree_remove');
    offered.set(sessionID, tools);
  });

  await tool.hook('execute.before', async (call) => {
    const { sessionID, agent, messageID, id, tool: name, input } = call;
    if (!Object.hasOwn(offered.get(sessionID) ?? {}, name)) throw new Error(`There is no tool "${name}".`);
    refuseUnfit(call);
    if (FILE_TOOLS.includes(name) || HARMLESS_TOOLS.includes(name)) return;
    const source = { type: 'tool', messageID, id } as const;
    await ask({ sessionID, agent, source, action: GATE, resources: [name], metadata: { input } });
  });

  // Whatever else a tool asks about is part of the call that was approved above.
  await permission.hook('evaluate', async (request) => {
    if (request.effect === 'deny') return;
    try {
      const ours = request.metadata?.[GATE] === true;
      if (!ours && (request.action === 'read' || request.action === 'edit')) await ask(request);
      request.effect = ours ? 'ask' : 'allow';
    } catch (error) {
      request.effect = 'deny';
      request.message = (error as Error).message;
    }
  });
}

function refuseUnfit({ tool, input }: ToolCall): void {
  if ((tool === 'shell' || tool === 'subagent') && input?.background) {
    throw new Error('Background work is off. Run this in the foreground.');
  }
  // opencode reports a backslash in a path as a slash, so the host would judge another file than the one touched.
  const patchHeaders = String(input?.patchText).match(/^[^\S\n]*\*\*\*[^\n]*/gm) ?? [];
  if (FILE_TOOLS.includes(tool) && [String(input?.path), ...patchHeaders].some((text) => text.includes('\\'))) {
    throw new Error('This tool takes no path with a backslash.');
  }
}
