import type { ToolCall, ToolResult } from '../../machines/abilities.js';
import { messageOf } from '../../machines/errors.js';
import type { Reply } from '../../machines/requests.js';
import { deferred } from '../deferred.js';
import { abortingWith, untilAborted } from '../on-abort.js';
import { defined } from '../options/parse.js';
import type { SessionDriver } from '../session/session-driver.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import type { HostTool } from './tool.js';

/** Under the size at which agents cut or refuse a result in ways of their own. */
const MAX_RESULT_CHARACTERS = 30_000;

/** Runs the model's call of a host tool: checks it, puts it through the permission mode, and bounds it. It never rejects. */
export async function callTool(session: SessionDriver, call: ToolCall): Promise<ToolResult> {
  try {
    const tool = session.config.tools.get(call.name);
    const { turn } = session;
    if (!tool) throw new Error(`There is no tool "${call.name}".`);
    if (!turn?.isOpen) throw new Error('No turn is running.');
    const checked = await tool.schema.validate(call.input ?? {});
    if ('issues' in checked) throw new Error(`The input is not valid:\n${checked.issues.join('\n')}`);
    const { signal } = abortingWith(turn.signal, call.signal);
    if (!tool.definition.readOnly) await approval(turn, call, signal);
    if (session.term?.isOver()) throw new Error('The session has ended.');
    const result = await run(tool, checked.value, turn, signal);
    return { text: bounded(typeof result === 'string' ? result : (JSON.stringify(result) ?? 'Done.')), isError: false };
  } catch (error) {
    return { text: bounded(messageOf(error)), isError: true };
  }
}

async function approval(turn: TurnDriver, { name, signal: _, ...call }: ToolCall, signal: AbortSignal): Promise<void> {
  const reply = await untilAborted(signal, () => {
    const { promise, resolve } = deferred<Reply>();
    const ask = defined({ kind: 'approval', tool: name, ...call, action: { type: 'tool' } } as const);
    const withdraw = turn.reports().ask(ask, async (given) => resolve(given));
    signal.addEventListener('abort', withdraw);
    return promise;
  });
  if (reply.type !== 'approve')
    throw new Error(`The call was denied. ${(reply.type === 'deny' && reply.reason) || ''}`.trim());
}

async function run(tool: HostTool, input: unknown, turn: TurnDriver, stop: AbortSignal): Promise<unknown> {
  const { id: sessionId, config, services } = turn.session;
  const { cwd } = turn.session.agent;
  const { agent, threadId, owner, org, metadata } = config.options;
  const late = abortingWith(stop);
  const timer = services.clock.setTimeout(
    () => late.abort(new Error(`The tool took more than ${tool.timeoutMs} ms, and was told to stop.`)),
    tool.timeoutMs,
  );
  const { signal } = late;
  const context = {
    sessionId,
    turnId: turn.id,
    agent,
    cwd,
    threadId,
    owner,
    org,
    metadata: structuredClone(metadata),
    signal,
  };
  try {
    return await untilAborted(signal, () => tool.run(input, context));
  } finally {
    services.clock.clearTimeout(timer);
  }
}

function bounded(text: string): string {
  if (text.length <= MAX_RESULT_CHARACTERS) return text;
  const kept = text.slice(0, MAX_RESULT_CHARACTERS).replace(/[\ud800-\udbff]$/, '');
  return `${kept}\n[Truncated: ${text.length - kept.length} of ${text.length} characters are left out.]`;
}
