import { toolCallMachine } from '../../../machines/charts/tool-call-machine.js';
import type { AgentTurn, Clock, Reply, ToolCall, ToolResult } from '../../../machines/contract/index.js';
import { messageOf, restrictionsIn } from '../../../machines/contract/index.js';
import type { LeaseTerm } from '../../../store/store.js';
import { Drivers } from '../async/drivers.js';
import { abortingWith } from '../async/on-abort.js';
import { defined } from '../options/parse.js';
import type { SessionConfig } from '../options/session-config.js';

/** Under the size at which agents cut or refuse a result in ways of their own. */
const MAX_RESULT_CHARACTERS = 30_000;

/** Where a host tool is called. */
export interface CallSite {
  sessionId: string;
  agent: { config: Pick<SessionConfig, 'tools' | 'options' | 'settings'>; cwd: string };
  clock: Clock;
  term?: LeaseTerm;
  /** The session's latest turn. Its signal aborts when it is being stopped. */
  turn?: { id: string; isOpen: boolean; signal: AbortSignal };
  ask: AgentTurn['ask'];
}

const drivers = new Drivers<{
  check(): Promise<{ needsApproval: boolean }>;
  approve(): Promise<void>;
  run(): Promise<void>;
  stopTool(): void;
}>();

const wiredToolCall = toolCallMachine.provide({
  actors: {
    check: drivers.attempt(({ check }) => check()),
    approve: drivers.attempt(({ approve }) => approve()),
    run: drivers.attempt(({ run }) => run()),
  },
  actions: { stopTool: (scope) => drivers.of(scope).stopTool() },
});

/** Runs the model's call of a host tool: checks it, puts it through the permission mode, and bounds it. It never rejects. */
export async function callTool(call: ToolCall, site: CallSite): Promise<ToolResult> {
  const { sessionId, clock, term, turn, ask } = site;
  const { config, cwd } = site.agent;
  const tool = config.tools.get(call.name);
  if (!tool) return failure(`There is no tool "${call.name}".`);
  if (!turn?.isOpen) return failure('No turn is running.');
  const { timeoutMs, definition } = tool;
  const stop = abortingWith(turn.signal, call.signal);
  const { signal } = stop;
  let [input, text]: [unknown?, string?] = [];
  const steps = {
    async check() {
      const checked = await tool.schema.validate(call.input ?? {});
      if ('issues' in checked) throw new Error(`The input is not valid:\n${checked.issues.join('\n')}`);
      input = checked.value;
      return { needsApproval: !definition.readOnly || restrictionsIn(config.settings.rules, 'tool').length > 0 };
    },
    approve: () => approval(ask, call, definition.readOnly, signal),
    async run() {
      if (term?.isOver()) throw new Error('The session has ended.');
      const { agent, threadId, owner, org, metadata } = config.options;
      const labels = { agent, threadId, owner, org, metadata: structuredClone(metadata) };
      const result = await tool.run(input, { sessionId, turnId: turn.id, cwd, ...labels, signal });
      text = typeof result === 'string' ? result : JSON.stringify(result);
    },
    stopTool: () => stop.abort(new Error(`The tool took more than ${timeoutMs} ms, and was told to stop.`)),
  };
  const { tellOn, ended } = drivers.run(wiredToolCall, steps, { input: { timeoutMs }, clock });
  tellOn(signal, { type: 'abort' });
  const { end, error } = await ended;
  return end.matches('returned')
    ? { text: bounded(text ?? 'Done.'), isError: false }
    : failure(messageOf(error ?? signal.reason));
}

async function approval(
  ask: AgentTurn['ask'],
  { name, signal: _, ...call }: ToolCall,
  readOnly: boolean,
  signal: AbortSignal,
): Promise<void> {
  const rulesOnly = readOnly || undefined;
  const request = defined({ kind: 'approval', tool: name, ...call, rulesOnly, action: { type: 'tool' } } as const);
  const reply = await new Promise<Reply>((resolve) => {
    const withdraw = ask(request, async (given) => resolve(given));
    signal.addEventListener('abort', withdraw);
  });
  if (reply.type !== 'approve')
    throw new Error(`The call was denied. ${(reply.type === 'deny' && reply.reason) || ''}`.trim());
}

function failure(message: string): ToolResult {
  return { text: bounded(message), isError: true };
}

function bounded(text: string): string {
  if (text.length <= MAX_RESULT_CHARACTERS) return text;
  const kept = text.slice(0, MAX_RESULT_CHARACTERS).replace(/[\ud800-\udbff]$/, '');
  return `${kept}\n[Truncated: ${text.length - kept.length} of ${text.length} characters are left out.]`;
}
