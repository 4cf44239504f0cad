import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Action, AgentEvent, AgentHost, AgentTurn, Ask, Reply } from '../../adapters/index.js';
import { isErrorCode } from '../../machines/index.js';
import { type ErrorCode, ReinsError } from '../index.js';

/** One thing that a scripted agent does. */
export type AgentStep =
  /** A message. */
  | string
  /** A message, streamed in these pieces. */
  | { text: string | readonly string[] }
  /** A tool call, after which the agent goes on whether or not it was allowed. Default `action`: `{ type: 'tool' }`. */
  | { tool: string; action?: Action; input?: unknown; output?: string }
  /** A call of one of the session's host tools, which really runs. */
  | { call: string; input?: unknown }
  /** A question to the person, whose id is `q`. */
  | { question: string; options?: readonly string[] }
  /** Any other event, such as `usage` or `thinking.delta`. */
  | { emit: AgentEvent }
  /** Waits for a promise of yours. */
  | { until: PromiseLike<unknown> }
  /** Reports a failure, which leaves the session usable. */
  | { fail: ErrorCode | ReinsError }
  /** Goes silent. With `'forever'` it also ignores a cancel. */
  | { hang: true | 'forever' }
  /** Dies, which retires the session. */
  | { crash: true };

const step = z.union([
  z.string(),
  z.strictObject({ text: z.union([z.string(), z.array(z.string())]) }),
  z
    .strictObject({ action: z.looseObject({ type: z.string() }), input: z.unknown(), output: z.string() })
    .partial()
    .extend({ tool: z.string() }),
  z.strictObject({ call: z.string(), input: z.unknown().optional() }),
  z.strictObject({ question: z.string(), options: z.array(z.string()).optional() }),
  z.strictObject({ emit: z.looseObject({ type: z.string() }) }),
  z.strictObject({ until: z.custom<PromiseLike<unknown>>((value) => typeof Object(value).then === 'function') }),
  z.strictObject({ fail: z.union([z.string().refine(isErrorCode), z.instanceof(ReinsError)]) }),
  z.strictObject({ hang: z.literal([true, 'forever']) }),
  z.strictObject({ crash: z.literal(true) }),
]);

/** A turn's script as a list. A mistyped step is refused, since skipping it would let a test pass wrongly. */
export function checkSteps(script: AgentStep | readonly AgentStep[]): AgentStep[] {
  const steps = [script].flat();
  const bad = steps.findIndex((candidate) => !step.safeParse(candidate).success);
  if (bad === -1) return steps;
  throw new ReinsError(
    'invalid_options',
    `The script's step ${JSON.stringify(steps[bad])} is not valid. ` +
      'Use a string, or one of text, tool, call, question, emit, until, fail, hang and crash.',
  );
}

/** Plays the steps of one turn. */
export class ScriptedTurn {
  readonly #turn: AgentTurn;
  readonly #host: AgentHost;
  readonly #onReply: (reply: Reply) => void;
  #state: 'playing' | 'deaf' | 'ended' = 'playing';

  constructor(turn: AgentTurn, host: AgentHost, onReply: (reply: Reply) => void) {
    this.#turn = turn;
    this.#host = host;
    this.#onReply = onReply;
  }

  async play(steps: readonly AgentStep[]): Promise<void> {
    for (const next of steps) {
      if (this.#state === 'ended' || this.#host.signal.aborted) return;
      await this.#take(typeof next === 'string' ? { text: next } : next);
    }
    this.#end({ status: 'completed' });
  }

  cancel(): void {
    if (this.#state !== 'deaf') this.#end({ status: 'aborted' });
  }

  async #take(next: Exclude<AgentStep, string>): Promise<void> {
    if ('text' in next) this.#say([next.text].flat());
    else if ('tool' in next) await this.#callTool(next);
    else if ('call' in next) await this.#callHostTool(next.call, next.input);
    else if ('question' in next) await this.#question(next.question, next.options);
    else if ('emit' in next) this.#turn.emit(next.emit);
    else if ('until' in next) await Promise.allSettled([next.until]);
    else if ('fail' in next) {
      const { fail } = next;
      const error =
        typeof fail === 'string'
          ? new ReinsError(fail, `The script fails with ${fail}.`, {
              uncertain: fail === 'timeout' || fail === 'crashed',
            })
          : fail;
      this.#end({ status: 'failed', error });
    } else if ('crash' in next) {
      this.#state = 'ended';
      this.#host.lost(new ReinsError('crashed', 'The script crashes.', { uncertain: true }));
    } else {
      if (next.hang === 'forever') this.#state = 'deaf';
      await new Promise(() => {});
    }
  }

  #say(pieces: string[]): void {
    const messageId = randomUUID();
    for (const text of pieces) this.#turn.emit({ type: 'message.delta', data: { messageId, text } });
    this.#turn.emit({ type: 'message.completed', data: { messageId, text: pieces.join('') } });
  }

  async #callTool(call: Extract<AgentStep, { tool: string }>): Promise<void> {
    const { tool: name, action = { type: 'tool' }, input, output = '' } = call;
    const toolCallId = randomUUID();
    this.#turn.emit({ type: 'tool.started', data: { toolCallId, name, input, action } });
    const isError = (await this.#ask({ kind: 'approval', tool: name, toolCallId, input, action })).type !== 'approve';
    this.#turn.emit({
      type: 'tool.completed',
      data: { toolCallId, name, output: isError ? 'Denied.' : output, isError },
    });
  }

  async #callHostTool(name: string, input: unknown): Promise<void> {
    const toolCallId = randomUUID();
    this.#turn.emit({ type: 'tool.started', data: { toolCallId, name, input } });
    const { text: output, isError } = await this.#host.callTool({ name, input, toolCallId });
    this.#turn.emit({ type: 'tool.completed', data: { toolCallId, name, output, isError } });
  }

  async #question(text: string, labels: readonly string[] | undefined): Promise<void> {
    const options = labels?.map((label) => ({ label }));
    await this.#ask({ kind: 'question', questions: [{ id: 'q', text, options, multiple: false, freeText: !labels }] });
  }

  /** Like a real agent, it takes the reply first and goes on afterwards. After a `cancel` it waits to be stopped. */
  #ask(ask: Ask): Promise<Reply> {
    return new Promise((resolve) => {
      this.#turn.ask(ask, async (reply) => {
        this.#onReply(reply);
        if (reply.type !== 'cancel') setImmediate(resolve, reply);
      });
    });
  }

  #end(result: Parameters<AgentTurn['end']>[0]): void {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    this.#turn.end(result);
  }
}
