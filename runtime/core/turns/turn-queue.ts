import { isDeepStrictEqual } from 'node:util';
import type { TurnOffer } from '../../../machines/charts/session-setup.js';
import type { TurnEvent, TurnMachineInput } from '../../../machines/charts/turn-types.js';
import type { TurnInput } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import { OwnWork, type WorkingAgent, type WorkingLaunch } from '../budgets/own-work.js';
import type { Schema } from '../schema/compile-schema.js';
import type { LiveTurn } from './turn-cache.js';
import { TurnDriver } from './turn-driver.js';
import { recordOf } from './turn-input.js';
import { type AcceptedTurn, budgetPartsOf, type Circumstances, type TurnParts } from './turn-parts.js';
import { verdictOfWaiting } from './waiting-turn.js';

type Added = { turn: LiveTurn; driver: TurnDriver };

/** What a queue needs of its session. */
interface QueueParts extends TurnParts {
  journal: TurnParts['journal'] & Pick<Journal, 'isPublished' | 'isUnwritten'>;
  /** Whether a prompt could go to the agent now, with no wait. */
  isReady(): boolean;
  /** Whether the agent that runs may have to be launched anew first. */
  needsSurvey(): boolean;
  offer(event: TurnOffer | { type: 'queue.empty' | 'queue.held' }): void;
  /** What the machine of an offered turn would start with. */
  inputOf(offer: TurnOffer): TurnMachineInput;
  /** For a turn that ends while it waits. */
  circumstances(): Circumstances;
}

/** The turns of a session in order: the one that has the machine, and those that wait for it. */
export class TurnQueue {
  /** The turn that the machine runs, or ran last. */
  current?: TurnDriver;
  readonly #parts: QueueParts;
  readonly #waiting: TurnDriver[] = [];

  constructor(parts: QueueParts) {
    this.#parts = parts;
  }

  /** The turn that comes next. */
  get first(): TurnDriver | undefined {
    return this.#waiting[0];
  }

  /** The turn whose result is still open, or else the first that waits. */
  get active(): TurnDriver | undefined {
    return this.current?.isOpen ? this.current : this.first;
  }

  /** Accepts a new turn. */
  add(id: string, input: TurnInput, more: Partial<Pick<AcceptedTurn, 'named' | 'schema' | 'budgets'>> = {}): Added {
    const { journal, secrets } = this.#parts;
    const seq = journal.append(id, { type: 'turn.queued', data: recordOf(input, secrets.redact) });
    const added = this.restore({ id, seq, input, named: false, ...more });
    this.offer();
    return added;
  }

  /** Takes a turn that the journal has already. One that continues an interrupted turn goes first. */
  restore(accepted: AcceptedTurn): Added {
    const { cache, secrets } = this.#parts;
    const { id, seq, input } = accepted;
    const driver = new TurnDriver(accepted, this.#parts);
    this.#waiting.splice(input.continues ? 0 : this.#waiting.length, 0, driver);
    const turn = cache.add(
      { id, seq, input: recordOf(input, secrets.redact) },
      { cancel: () => this.#cancel(driver), steer: (text, options) => driver.steer(text, options) },
    );
    return { turn, driver };
  }

  /** Gives a caller's schema back to a turn, and to one that continues it. The store's JSON Schema has no refinements. */
  judgeBy(turnId: string, schema: Schema | undefined): void {
    if (!schema) return;
    for (const { id, accepted, attempts } of this.current ? [this.current, ...this.#waiting] : this.#waiting) {
      const { continues, outputSchema } = accepted.input;
      const isOwn = id === turnId || continues?.request.turnId === turnId;
      if (isOwn && isDeepStrictEqual(outputSchema, schema.stored)) attempts.judgeBy(schema);
    }
  }

  /** Begins to count work that the agent has begun by itself. */
  ownWork(agent: WorkingAgent, launch: WorkingLaunch): OwnWork {
    const { config, inspect } = this.#parts;
    const budgets = budgetPartsOf(this.#parts);
    const cancelMs = config.settings.timeouts.cancel;
    return new OwnWork({ agent, launch, budgets, cancelMs, inspect, latest: () => this.current });
  }

  /** Offers the first turn to the session's machine, which takes it if it is free. */
  offer(): void {
    const { first } = this;
    if (!first) this.#parts.offer({ type: 'queue.empty' });
    else this.#parts.offer(first.limit.isHeld ? { type: 'queue.held' } : this.#offerOf(first));
  }

  /** Puts the current turn back at the head of the queue, to wait for a usage limit. */
  postpone(): void {
    const driver = this.current as TurnDriver;
    this.#waiting.unshift(driver);
    driver.postpone(
      () => this.offer(),
      () => this.#tellWaiting(driver, { type: 'limit.outlasted' }),
    );
  }

  take(): void {
    this.current = this.#waiting.shift();
  }

  /** Lets go of the last turn. */
  forget(): void {
    this.current = undefined;
  }

  /** Gives every waiting turn an event, such as the session's close. */
  tellAll(event: TurnEvent): void {
    for (const driver of [...this.#waiting]) this.#tellWaiting(driver, event);
  }

  /** Tells the waiting turns that are not stored yet that their write has failed. */
  tellUnstored(): void {
    const { journal } = this.#parts;
    for (const driver of this.#waiting.filter(({ accepted }) => !journal.isPublished(accepted.seq))) {
      const retractable = journal.isUnwritten(driver.accepted.seq);
      this.#tellWaiting(driver, { type: 'store.failed', fatal: false, retractable });
    }
  }

  /** Resolves once the cancel is stored. */
  async #cancel(driver: TurnDriver): Promise<boolean> {
    if (driver.isOpen) driver.tell({ type: 'cancel' });
    else if (this.#waiting.includes(driver)) this.#tellWaiting(driver, { type: 'cancel' });
    else return false;
    await this.#parts.journal.synced();
    return true;
  }

  #tellWaiting(driver: TurnDriver, event: TurnEvent): void {
    const index = this.#waiting.indexOf(driver);
    const verdict = index >= 0 && verdictOfWaiting(this.#parts.inputOf(this.#offerOf(driver)), event);
    if (!verdict) return;
    this.#waiting.splice(index, 1);
    driver.finish(verdict, this.#parts.circumstances());
    if (index === 0) this.offer();
  }

  #offerOf({ accepted: { seq, named, input }, limit, budgets, attempts }: TurnDriver): TurnOffer {
    const { journal, isReady, config } = this.#parts;
    const isDirect = isReady() && journal.isUnwritten(seq);
    const route = input.origin === 'agent' ? 'byAgent' : input.redacted ? 'redacted' : isDirect ? 'direct' : 'queued';
    const { timeoutMs } = input;
    const waits = {
      budgeted: budgets.isBudgeted,
      waitsForLimit: limit.waits,
      checkpointed: config.options.checkpoints,
      needsSurvey: this.#parts.needsSurvey(),
    };
    return { type: 'send', route, named, timeoutMs, repairs: attempts.repairsLeft, ...waits };
  }
}
