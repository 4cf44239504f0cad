import type { AgentTurn, Clock, Reply, ToolCall, ToolResult } from '../../../machines/contract/index.js';
import { messageOf, restrictionsIn } from '../../../machines/contract/index.js';
import type { LeaseTerm } from '../../../store/store.js';
import { deferred } from '../async/deferred.js';
import { abortAfter, abortingWith, untilAborted } from '../async/on-abort.js';
import { defined } from '../options/parse.js';
import type { SessionConfig } from '../options/session-config.js';
import type { HostTool, ToolContext } from './tool.js';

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

/** Runs the model's call of a host tool: checks it, puts it through the permission mode, and bounds it. It never rejects. */
export async function callTool(call: ToolCall, site: CallSite): Promise<ToolResult> {
  const { sessionId, clock, term, turn, ask } = site;
  const { config, cwd } = site.agent;
  try {
    const tool = config.tools.get(call.name);
    if (!tool) throw new Error(`There is no tool "${call.name}".`);
    if (!turn?.isOpen) throw new Error('No turn is running.');
    const checked = await tool.schema.validate(call.input ?? {});
    if ('issues' in checked) throw new Error(`The input is not valid:\n${checked.issues.join('\n')}`);
    const { signal } = abortingWith(turn.signal, call.signal);
    const { readOnly } = tool.definition;
    if (!readOnly || restrictionsIn(config.settings.rules, 'tool').length > 0)
      await approval(ask, call, readOnly, signal);
    if (term?.isOver()) throw new Error('The session has ended.');
    const { agent, threadId, owner, org, metadata } = config.options;
    const labels = { agent, threadId, owner, org, metadata: structuredClone(metadata) };
    const result = await run(tool, checked.value, { sessionId, turnId: turn.id, cwd, ...labels, signal }, clock);
    return { text: bounded(typeof result === 'string' ? result : (JSON.stringify(result) ?? 'Done.')), isError: false };
  } catch (error) {
    return { text: bounded(messageOf(error)), isError: true };
  }
}

async function approval(
  ask: AgentTurn['ask'],
  { name, signal: _, ...call }: ToolCall,
  readOnly: boolean,
  signal: AbortSignal,
): Promise<void> {
  const reply = await untilAborted(signal, () => {
    const { promise, resolve } = deferred<Reply>();
    const rulesOnly = readOnly || undefined;
    const request = defined({ kind: 'approval', tool: name, ...call, rulesOnly, action: { type: 'tool' } } as const);
    signal.addEventListener(
      'abort',
      ask(request, async (given) => resolve(given)),
    );
    return promise;
  });
  if (reply.type !== 'approve')
    throw new Error(`The call was denied. ${(reply.type === 'deny' && reply.reason) || ''}`.trim());
}

async function run(tool: HostTool, input: unknown, context: ToolContext, clock: Clock): Promise<unknown> {
  const late = abortingWith(context.signal);
  const clear = abortAfter(
    late,
    clock,
    tool.timeoutMs,
    new Error(`The tool took more than ${tool.timeoutMs} ms, and was told to stop.`),
  );
  return untilAborted(late.signal, () => tool.run(input, { ...context, signal: late.signal })).finally(clear);
}

function bounded(text: string): string {
  if (text.length <= MAX_RESULT_CHARACTERS) return text;
  const kept = text.slice(0, MAX_RESULT_CHARACTERS).replace(/[\ud800-\udbff]$/, '');
  return `${kept}\n[Truncated: ${text.length - kept.length} of ${text.length} characters are left out.]`;
}
