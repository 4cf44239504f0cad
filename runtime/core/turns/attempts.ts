import type { Review } from '../../../machines/charts/turn-types.js';
import type {
  AgentTurn,
  OutcomeData,
  Part,
  ReinsError,
  TurnInput,
  TurnResult,
} from '../../../machines/contract/index.js';
import type { Schema } from '../schema/compile-schema.js';
import { TypedOutput } from './typed-output.js';

/** How often an answer that does not fit is asked for again, unless the turn says. */
const DEFAULT_REPAIRS = 2;

const AFTER_LIMIT =
  'A usage limit stopped your work on the task below, and has now lifted. Go on from where you were, and repeat nothing that is done.';

/** What comes before a prompt that is sent again once its budget has been raised. */
export const GO_ON =
  'Your work on the task below was paused, and your last step may or may not have taken effect. ' +
  'Go on from where you were, and repeat nothing that is done.';

/** What stands for the task of a turn that the agent began. */
const OWN_WORK = 'The task is what you were working on last.';

/** The prompts of one turn: the caller's, and then any steer that the agent could not take, any repair, and one after a usage limit or a raise. */
export class Attempts {
  /** The last answer, once the agent has given one. */
  answer: Partial<Pick<OutcomeData, 'text' | 'output' | 'outputSource'>> = {};
  /** How many prompts have been handed to the agent. */
  count = 0;
  /** How many steers wait for the agent to take the next prompt. */
  heldSteers = 0;
  /** How many repairs have been asked for, also before a wait for a usage limit. */
  repairs: number;
  readonly #mostRepairs: number;
  /** What would ask for the last answer again. */
  #repair = '';
  #typed?: TypedOutput;
  readonly #nativeOutput: boolean;
  readonly #task: Part[];
  #unsent: Part[];
  #native: unknown;
  /** What the agent has been given and has not answered. */
  #unanswered: Part[] = [];

  constructor(
    { prompt, parts, origin, repairs = DEFAULT_REPAIRS }: TurnInput,
    schema: Schema | undefined,
    nativeOutput: boolean,
    repairsBefore = 0,
  ) {
    this.#task = prompt === '' && !parts ? [] : (parts ?? [{ type: 'text', text: prompt }]);
    this.#unsent = [...this.#task];
    if (origin === 'agent') this.#unanswered = [{ type: 'text', text: OWN_WORK }];
    this.#typed = schema && new TypedOutput(schema);
    this.repairs = repairsBefore;
    this.#mostRepairs = schema ? repairs : 0;
    this.#nativeOutput = nativeOutput;
  }

  /** Whether the agent's success is not yet the turn's. */
  get needsReview(): boolean {
    return this.#typed !== undefined || this.#unsent.length > 0;
  }

  /** What the turn's machine counts down from when it starts, or starts again after a usage limit. */
  get repairsLeft(): number {
    return this.#mostRepairs - this.repairs;
  }

  /** Has the answers from now on judged by another form of the turn's schema. */
  judgeBy(schema: Schema): void {
    this.#typed = new TypedOutput(schema);
  }

  /** Has the next prompt say what is wrong with the last answer. */
  holdRepair(): void {
    this.repairs++;
    this.#hold(this.#repair);
  }

  /** Keeps a steer for the next prompt. */
  holdSteer(text: string): void {
    this.heldSteers++;
    this.#hold(text);
  }

  /** Has a steer that the agent took count as part of its prompt, which is given again if it goes unanswered. */
  noteSteer(text: string): void {
    if (this.#unanswered.length > 0) this.#unanswered.push({ type: 'text', text });
  }

  /** Has a further prompt follow the agent's answer, and say this. */
  holdOnce(text: string): void {
    if (!this.#unsent.some((part) => part.type === 'text' && part.text === text)) this.#hold(text);
  }

  /** Has the next prompt take the task up after a usage limit. It quotes the task and its steers, which the model may never have got. */
  takeUp(steers: readonly string[]): void {
    this.#unsent = [{ type: 'text', text: AFTER_LIMIT }, ...this.#task];
    for (const text of steers) this.#hold(text);
    this.#unanswered = [];
    this.count ||= 1;
  }

  /** The next prompt. */
  take(): Pick<AgentTurn, 'prompt' | 'parts' | 'output'> {
    const typed = this.#typed;
    const preface: Part[] = this.#unanswered.length > 0 ? [{ type: 'text', text: GO_ON }] : [];
    this.#unanswered = [...this.#unanswered, ...this.#unsent];
    this.#unsent = [...preface, ...this.#unanswered];
    // A repair restates the schema even where the agent has it natively.
    if (typed && (!this.#nativeOutput || this.count > 0)) this.#hold(typed.instructions);
    const parts = this.#unsent.splice(0);
    this.count++;
    this.answer = {};
    return { prompt: textOf(parts), parts, output: this.#nativeOutput ? typed?.request : undefined };
  }

  answered(result: TurnResult, lastMessage: string): void {
    if (result.status === 'aborted') return;
    this.answer = { text: result.text ?? lastMessage };
    if (result.status !== 'completed') return;
    this.#native = result.output;
    this.#unanswered = [];
  }

  /** Judges the last answer. A `misfit` comes with its error. */
  async review(): Promise<{ review: Review; error?: ReinsError }> {
    if (this.#unsent.length > 0 || !this.#typed) return { review: 'again' };
    const judgement = await this.#typed.judge(this.answer.text ?? '', this.#native, this.repairs + 1);
    if ('fits' in judgement) {
      Object.assign(this.answer, judgement.fits);
      return { review: 'accepted' };
    }
    this.#repair = judgement.repair;
    return { review: 'misfit', error: judgement.error };
  }

  #hold(text: string): void {
    this.#unsent.push({ type: 'text', text });
  }
}

/** The text of a prompt's parts. */
export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
}
