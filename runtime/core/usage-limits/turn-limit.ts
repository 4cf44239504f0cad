import { DEFAULT_LIMIT_WAIT, type Postponement, ReinsError, type TurnInput } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { Store, UsageLimit } from '../../../store/store.js';
import type { SessionConfig } from '../options/session-config.js';
import { loginOf } from './login.js';
import { type LimitParts, ReachedLimit, type Waiter } from './reached-limit.js';

/** A provider's clock may be a little behind ours. */
const RESET_MARGIN_MS = 2_000;
/** A limit with no reset time is probed after a pause as long as the wait so far, so the pauses double between these. */
const [MIN_PAUSE_MS, MAX_PAUSE_MS] = [60_000, 1_800_000];

type Wait = Pick<Postponement, 'since' | 'resetsAt'>;

/** What a turn needs in order to wait for a usage limit. */
export interface TurnLimitParts extends Omit<LimitParts, 'forget'> {
  config: SessionConfig;
  store: Pick<Store, 'usageLimit'>;
  journal: Pick<Journal, 'patch'>;
  /** The limits that turns of this runtime wait for, by login. */
  reachedLimits: Map<string, ReachedLimit>;
}

/** What one turn knows of its login's usage limit, and its place among those that wait for it. */
export class TurnLimit {
  /** Whether the turn is to wait for a limit, and not fail. */
  readonly waits: boolean;
  readonly #parts: TurnLimitParts;
  readonly #model?: string;
  #knownLogin?: string;
  #limit?: UsageLimit;
  #since?: number;
  #waiter?: Waiter;

  constructor(input: TurnInput, earlier: Postponement | undefined, parts: TurnLimitParts) {
    this.waits = input.origin !== 'agent' && (input.onUsageLimit ?? parts.config.options.onUsageLimit) === 'wait';
    this.#parts = parts;
    this.#model = input.model;
    this.#since = earlier?.since;
  }

  /** Whether it waits now, so that its session is not to take it. */
  get isHeld(): boolean {
    return this.#waiter !== undefined && this.#reached?.keepsWaiting(this.#waiter) === true;
  }

  /** Tells the other work on its login of a failure that is a plan's limit. Says whether that lifts in time for this turn. */
  meets({ code, outOfCredit, resetsAt: given }: ReinsError): boolean {
    if (code !== 'usage_limit' || outOfCredit) return false;
    const now = this.#parts.clock.now();
    const resetsAt = given !== undefined && given > now ? given : undefined;
    const pause = Math.min(Math.max(now - (this.#since ?? now), MIN_PAUSE_MS), MAX_PAUSE_MS);
    const limit = { login: this.#login, resetsAt, retryAt: resetsAt ? resetsAt + RESET_MARGIN_MS : now + pause };
    this.#limit = limit;
    this.#parts.journal.patch({ limit: { ...limit, metAt: now } });
    this.#reached?.hit(limit);
    return this.#isWorthWaiting(limit);
  }

  /** Whether the turn should wait before it is sent, since other work has met the limit, here or in another process. */
  async isReached(): Promise<boolean> {
    const { store, clock } = this.#parts;
    // Without the store's word, the turn finds out for itself.
    const stored = this.#reached ? undefined : await store.usageLimit(this.#login).catch(() => undefined);
    const limit = this.#reached?.limit ?? stored;
    if (!limit || !(this.#reached?.holds(this.#waiter) ?? limit.retryAt > clock.now())) return false;
    this.#limit = limit;
    // A limit that lifts too late may be another model's, so that too is left to the turn to find out.
    return this.#isWorthWaiting(limit);
  }

  /** Joins those that wait. `release` is called when it may go on, and `outlast` if it has waited too long. */
  hold(release: () => void, outlast: () => void): Wait {
    const { reachedLimits, clock, inspect } = this.#parts;
    const limit = this.#limit as UsageLimit;
    this.#since ??= clock.now();
    this.#waiter ??= { deadline: this.#deadline, release, outlast };
    const forget = (): void => void reachedLimits.delete(limit.login);
    if (this.#reached) this.#reached.join(this.#waiter);
    else reachedLimits.set(limit.login, new ReachedLimit(limit, this.#waiter, { clock, inspect, forget }));
    return this.wait as Wait;
  }

  /** Since when and until when it is held, if it is. */
  get wait(): Wait | undefined {
    const resetsAt = this.#limit?.resetsAt;
    return this.isHeld ? { since: this.#since as number, ...(resetsAt && { resetsAt }) } : undefined;
  }

  /** Ends the wait, because the model has `answered` or because the turn has ended. A later limit has its own `limitWait`. */
  leave(answered: boolean): void {
    const waiter = this.#waiter;
    this.#waiter = this.#since = undefined;
    if (waiter) this.#reached?.leave(waiter, answered);
  }

  /** The error of a turn that has waited in vain. */
  outlasted(): ReinsError {
    const message = `The usage limit did not lift within ${this.#limitWait} ms (timeouts.limitWait).`;
    return new ReinsError('usage_limit', message, { resetsAt: this.#reached?.limit.resetsAt });
  }

  get #login(): string {
    this.#knownLogin ??= loginOf(this.#parts.config, this.#model);
    return this.#knownLogin;
  }

  get #reached(): ReachedLimit | undefined {
    const { reachedLimits } = this.#parts;
    return reachedLimits.size === 0 ? undefined : reachedLimits.get(this.#login);
  }

  get #limitWait(): number {
    return this.#parts.config.settings.timeouts.limitWait ?? DEFAULT_LIMIT_WAIT;
  }

  get #deadline(): number {
    return (this.#since ?? this.#parts.clock.now()) + this.#limitWait;
  }

  #isWorthWaiting({ resetsAt }: UsageLimit): boolean {
    return (resetsAt ?? this.#parts.clock.now()) <= this.#deadline;
  }
}
