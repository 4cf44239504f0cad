import { rewindMachine } from '../../../machines/charts/rewind-machine.js';
import { messageOf, ReinsError, type Rewind } from '../../../machines/contract/index.js';
import { type Deferred, deferred } from '../async/deferred.js';
import { Drivers } from '../async/drivers.js';
import type { RewindOptions } from '../options/rewind-options.js';
import { CheckpointLog } from './checkpoint-log.js';
import { type RewindParts, RewindSteps } from './rewind-steps.js';

/** A rewind that has been asked for. */
interface Order {
  steps: RewindSteps;
  interrupted: boolean;
  ended: Deferred<Rewind>;
}

const drivers = new Drivers<RewindSteps>();

const wiredRewind = rewindMachine.provide({
  actors: {
    plan: drivers.attempt((steps, signal) => steps.plan(signal)),
    release: drivers.step(({ parts }) => parts.agent.release()),
    acquire: drivers.step(({ parts }, signal) => parts.slots.takeProcess(signal)),
    branch: drivers.attempt((steps, signal) => steps.branch(signal)),
    intend: drivers.attempt((steps) => steps.intend()),
    restore: drivers.attempt((steps, signal) => steps.restore(signal)),
    commit: drivers.step((steps) => steps.commit()),
    undo: drivers.attempt((steps, signal) => steps.undo(signal)),
  },
});

const LATE = 'A step of the rewind took too long (timeouts.checkpoint, timeouts.startup, timeouts.store).';

/** A session's rewinds. One at a time waits for the session's machine to be free, and then runs in a chart of its own. */
export class Rewinds {
  /** Resolves once none runs. */
  stopped = Promise.resolve();
  readonly #parts: RewindParts;
  #due?: Order;
  #latest?: Order;

  constructor(parts: RewindParts) {
    this.#parts = parts;
  }

  /** Whether one waits for the session. It goes ahead of any turn. */
  get isDue(): boolean {
    return this.#due !== undefined;
  }

  /** Resolves, and never rejects, once none waits or runs. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.#latest?.ended.promise]);
  }

  /** Makes one due. Calls must not overlap. */
  order(to: string, options: RewindOptions): Promise<Rewind> {
    return this.#add(new RewindSteps(this.#parts, to, options), false);
  }

  /** Has a rewind undone that the session's last owner left unfinished. */
  async recover(): Promise<void> {
    const { id, services, agent } = this.#parts;
    if (agent.config.options.checkpoints === undefined) return;
    const last = new CheckpointLog(await services.store.checkpoints(id)).steps.at(-1);
    if (last?.rewind?.state === 'pending') this.#add(RewindSteps.interrupted(this.#parts, last), true).catch(() => {});
  }

  /** Fails the one that is due, since the session is ending. */
  drop(): void {
    this.#due?.ended.reject(this.#cutOff());
    this.#due = undefined;
  }

  /** Runs the one that is due. The signal gives it up. It never rejects. */
  run(signal: AbortSignal): Promise<void> {
    const { ended, ...order } = this.#due as Order;
    this.#due = undefined;
    this.stopped = this.#run(order, signal).then(ended.resolve, ended.reject);
    return this.stopped;
  }

  async #run({ steps, interrupted }: Omit<Order, 'ended'>, signal: AbortSignal): Promise<Rewind> {
    const { services, agent } = this.#parts;
    const input = { timeouts: agent.config.settings.timeouts, interrupted };
    const { tellOn, ended } = drivers.run(wiredRewind, steps, { input, clock: services.clock });
    tellOn(signal, { type: 'abort' });
    const { end, error = new ReinsError('timeout', LATE) } = await ended;
    if (end.matches('rewound')) return structuredClone(steps.result as Rewind);
    if (end.matches('stuck')) throw new ReinsError('workspace', steps.giveUp(messageOf(error)), { uncertain: true });
    throw signal.aborted ? this.#cutOff() : ReinsError.wrap(error, 'workspace', 'The rewind failed');
  }

  #add(steps: RewindSteps, interrupted: boolean): Promise<Rewind> {
    this.#latest = this.#due = { steps, interrupted, ended: deferred<Rewind>() };
    return this.#due.ended.promise;
  }

  #cutOff(): ReinsError {
    const message = `Session "${this.#parts.id}" ended before it was rewound. Open it, and rewind it again.`;
    return new ReinsError('interrupted', message);
  }
}
