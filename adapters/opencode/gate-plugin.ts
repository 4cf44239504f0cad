// A plugin that runs inside opencode, from a bundle of this file and of `plugin/`.
// opencode's rules cannot hold a mode: saved approvals outrank them, a command such as `> file` asks nothing, and a
// plugin's tool asks only if it wants to.
import { readFile } from 'node:fs/promises';
import { keepCredentialsInMemory } from './plugin/memory-credentials.js';
import { dropPrivateMatches, type GrepResult } from './plugin/private-matches.js';
import { type RepositoryRules, type Rule, restrictionOf } from './plugin/rules.js';
import { blankAtStart } from './plugin/start-environment.js';

/** The plugin's id. It is also the action under which the plugin asks about a whole tool call. */
export const GATE = 'reins';

/** The action under which the plugin asks before a model call, while the host wants that. */
export const STEP = 'reins-step';

/** The calls by which the host keeps a credential in the server's memory. */
export const VAULT = 'reins-vault';

/** The file, beside the plugin, that holds its options. */
export const GATE_OPTIONS_FILE = 'options.json';

/** How a model call that `onlyProvider` stops is reported. */
export const OTHER_PROVIDER = 'The key in auth is for another provider';

/** What the host tells the plugin. */
export interface GateOptions {
  cwd: string;
  privatePaths: readonly string[];
  /** Regular expressions for the paths that rules deny. */
  deniedPaths: string[];
  /** The rules of a repository whose settings opencode does not load. */
  repositoryRules?: RepositoryRules;
  /** Variables that no other process may find in the server's. */
  secretVariables: string[];
  /** Added to the system prompt of every agent. */
  instructions: string;
  /** Variables of the server that its commands and MCP servers do not get. */
  hiddenVariables: string[];
  /** A turn or a sub-agent may name any model, and another provider would be paid with another credential. */
  onlyProvider?: string;
  maxRetries?: number;
  /** Whether commands may run in the background. */
  background: boolean;
  /** The MCP servers that may start. Absent: all. */
  onlyServers?: string[];
}

/** These ask by themselves, as `read` or `edit`, once they know which files they will touch. */
const FILE_TOOLS = ['read', 'write', 'edit', 'patch'];

/** These do nothing before they ask, or have no effect of their own. A sub-agent's calls pass the gate too. */
const UNGATED_TOOLS = ['read', 'question', 'skill', 'subagent', 'todowrite'];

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

interface ToolEnd {
  tool: string;
  input: ToolCall['input'];
  result?: GrepResult;
}

interface ServerEditor {
  list(): [name: string, config: unknown][];
  update(name: string, edit: (config: { type: string; codemode?: boolean; environment?: object }) => void): void;
  remove(name: string): void;
}

type Hook<Name, Event> = (name: Name, handler: (event: Event) => unknown) => Promise<unknown>;

/** The part of opencode's plugin API that is used here. */
interface Context {
  agent: { get(agent: { agentID: string }): Promise<{ data: { permissions: Rule[] } }> };
  tool: {
    hook: Hook<'execute.before', ToolCall> & Hook<'execute.after', ToolEnd>;
    list(): Promise<{ id: string; options?: { namespace?: string } }[]>;
  };
  integration: { connection: { active(id: string): Promise<unknown> } };
  mcp: { transform(edit: (servers: ServerEditor) => void): Promise<unknown> };
  rpc: {
    register(
      definition: object,
      handlers: Record<string, (input: { on?: boolean; id?: string }) => Promise<unknown>>,
    ): Promise<unknown>;
  };
  permission: {
    hook: Hook<'evaluate', Permission & { effect: string; message?: string }>;
    assert(permission: Permission): Promise<void>;
  };
  session: {
    get(session: { sessionID: string }): Promise<{ parentID?: string; agent?: string }>;
    hook: Hook<'context', { sessionID: string; system: object[]; tools: object }> &
      Hook<'model.request', { model: { providerID: string } }> &
      Hook<'retry', { attempt: number; decision: { retry: boolean } }>;
  };
  shell: { hook: Hook<'create.before', { env: Record<string, unknown> }> };
}

export default { id: GATE, setup };

async function setup(context: Context): Promise<void> {
  const options: GateOptions = JSON.parse(await readFile(`${import.meta.dirname}/${GATE_OPTIONS_FILE}`, 'utf8'));
  // A build of opencode may be unable to call C.
  await blankAtStart(options.secretVariables).catch(() => {});
  await gateTools(context, options);
  await context.tool.hook('execute.after', async ({ tool, input, result }) => {
    if (tool === 'grep' && result) await dropPrivateMatches(result, String(input?.path ?? '.'), options);
  });
  await adaptMcp(context, options);
  await holdSteps(context);
  await offerVault(context);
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

/** Makes each tool call ask the host. */
async function gateTools(context: Context, options: GateOptions): Promise<void> {
  const { tool, permission, session } = context;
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
    refuseBackslash(call);
    if ((name === 'shell' || name === 'subagent') && input?.background) {
      // A sub-agent that ran or woke after its turn would be under no turn's mode.
      const allowed = options.background && name === 'shell' && !(await session.get({ sessionID })).parentID;
      if (!allowed) throw new Error('Background work is off. Run this in the foreground.');
    }
    if (UNGATED_TOOLS.includes(name)) return;
    const source = { type: 'tool', messageID, id } as const;
    await ask({ sessionID, agent, source, action: GATE, resources: [name], metadata: { input } });
  });

  // Whatever else a tool asks about is part of the call that was approved above, unless the owner has a rule for it.
  await permission.hook('evaluate', async (request) => {
    if (request.effect === 'deny') return;
    try {
      const ours = request.metadata?.[GATE] === true;
      const rule = ours ? undefined : await ownersRule(context, options, request);
      const askRule = rule && `${rule.action} ${rule.resource}`;
      if (rule?.effect === 'deny') throw new Error(`A rule in opencode's settings denies this: ${askRule}`);
      if (rule || (!ours && (request.action === 'read' || request.action === 'edit'))) {
        await ask({ ...request, metadata: { ...request.metadata, askRule } });
      }
      request.effect = ours ? 'ask' : 'allow';
    } catch (error) {
      request.effect = 'deny';
      request.message = (error as Error).message;
    }
  });
}

/** opencode tells a step's tokens only after its tools, when the next call is about to go out. */
async function holdSteps({ rpc, session, permission }: Context): Promise<void> {
  let isOn = false;
  const hold = async ({ on }: { on?: boolean }): Promise<boolean> => (isOn = on === true);
  await rpc.register({ id: STEP, methods: { hold: { input: {}, output: {} } }, events: {} }, { hold });
  await session.hook('context', async ({ sessionID }) => {
    if (isOn) await permission.assert({ sessionID, action: STEP, resources: [STEP], metadata: { [GATE]: true } });
  });
}

async function offerVault({ rpc, integration }: Context): Promise<void> {
  let isInMemory: ((id: string) => boolean) | undefined;
  const open = async (): Promise<boolean> => {
    isInMemory = await keepCredentialsInMemory(() => integration.connection.active(VAULT));
    return true;
  };
  const holds = async ({ id = '' }: { id?: string }): Promise<boolean> => isInMemory?.(id) === true;
  const call = { input: {}, output: {} };
  await rpc.register({ id: VAULT, methods: { open: call, holds: call }, events: {} }, { open, holds });
}

/** The session's rules ask about everything, which hides what its agent's own would say. A sub-agent keeps its parent's denials. */
async function ownersRule(context: Context, options: GateOptions, request: Permission): Promise<Rule | undefined> {
  const { parentID, agent: ofSession } = await context.session.get({ sessionID: request.sessionID });
  const agentID = request.agent ?? ofSession ?? '';
  const { all = [], agents = {} } = options.repositoryRules ?? {};
  const lists = [
    (await context.agent.get({ agentID })).data.permissions,
    [...all, ...(Object.hasOwn(agents, agentID) ? (agents[agentID] as Rule[]) : [])],
  ];
  const above = parentID
    ? await ownersRule(context, options, { ...request, sessionID: parentID, agent: undefined })
    : undefined;
  return above?.effect === 'deny' ? above : restrictionOf(lists, request.action, request.resources);
}

/** Chooses the MCP servers, makes their tools ordinary ones, and lets the host see which tools are in place. */
async function adaptMcp({ mcp, tool, rpc }: Context, { onlyServers, hiddenVariables }: GateOptions): Promise<void> {
  const blanks = Object.fromEntries(hiddenVariables.map((name) => [name, '']));
  await mcp.transform((servers) => {
    for (const [name] of servers.list()) {
      if (onlyServers && !onlyServers.includes(name)) servers.remove(name);
      servers.update(name, (server) => {
        server.codemode = false;
        if (server.type === 'local') server.environment = { ...blanks, ...server.environment };
      });
    }
  });

  // Of a result, only the content and the metadata reach the event stream.
  await tool.hook('execute.after', async ({ tool: name, result }) => {
    if (typeof result?.output !== 'object' || result.output === null) return;
    const server = (await tool.list()).find(({ id }) => id === name)?.options?.namespace;
    if (server) result.metadata = { ...result.metadata, structuredContent: result.output };
  });

  const methods = { tools: { input: {}, output: {} } };
  await rpc.register({ id: GATE, methods, events: {} }, { tools: async () => (await tool.list()).map(({ id }) => id) });
}

/** opencode reports a backslash in a path as a slash, so the host would judge another file than the one touched. */
function refuseBackslash({ tool, input }: ToolCall): void {
  const patchHeaders = String(input?.patchText).match(/^[^\S\n]*\*\*\*[^\n]*/gm) ?? [];
  if (FILE_TOOLS.includes(tool) && [String(input?.path), ...patchHeaders].some((text) => text.includes('\\'))) {
    throw new Error('This tool takes no path with a backslash.');
  }
}
