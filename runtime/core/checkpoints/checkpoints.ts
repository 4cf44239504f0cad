import type { TurnMachineOutput } from '../../../machines/charts/turn-verdict.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { CheckpointEntry } from '../../../store/checkpoint-entry.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { LeaseTerm } from '../../../store/store.js';
import type { SessionAgent } from '../agent/session-agent.js';
import { Serializer } from '../async/serializer.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { Leftovers } from '../workspaces/leftovers.js';
import { type BranchPoint, CheckpointLog } from './checkpoint-log.js';
import { type Repository, withRepository } from './repository.js';
import { Waits } from './waits.js';

/** What checkpoints need of their session. */
export interface CheckpointParts {
  id: string;
  services: Services;
  term?: LeaseTerm;
  journal: Pick<Journal, 'append' | 'patch' | 'synced' | 'failure'>;
  agent: Readonly<SessionAgent>;
}

/** Git has one index for each session, and a step that was given up may still be ending. */
const inOrder = new Serializer();

/** Records where each of a session's turns begins in the conversation, and with `checkpoints` the files around it. */
export class Checkpoints {
  readonly waits: Waits;
  readonly #parts: CheckpointParts;
  /** The turn whose files have not been recorded since it began. */
  #open?: string;
  /** The files as the agent last left them, until anything else is recorded. */
  #left?: string;
  /** The latest checkpoint, and the turn that it was made for. */
  #last?: { id: string; checkpoint: string };
  /** The latest turn, and its mark. It is stored once the agent has taken the turn, in the same commit. */
  #latest?: { id: string; mark?: string; isStarted?: true };

  constructor(parts: CheckpointParts) {
    this.#parts = parts;
    this.waits = new Waits(this, parts.agent, parts.services.clock);
  }

  get isOn(): boolean {
    return this.#parts.agent.config.options.checkpoints === true;
  }

  /** See `AgentTurn.mark`. Of a turn's prompts, the first counts. */
  mark(id: string, mark: string): void {
    if (this.#latest?.id !== id) this.#latest = { id };
    if (this.#latest.mark !== undefined) return;
    this.#latest.mark = mark;
    if (this.#latest.isStarted) this.add({ id, mark });
  }

  /** Notes that the agent has taken a prompt of a turn. Call it before the agent counts that as its history. */
  started(id: string): void {
    const { agent } = this.#parts;
    if (this.isOn) this.#open = id;
    else this.#left = undefined;
    // A prompt with no checkpoint of its own, such as a repair, begins a span too. If the host dies, that has no end.
    // If the agent began the turn by itself, the span takes in all the time since the last one.
    if (this.#left) this.add({ id, before: this.#left, ...(id !== this.#last?.id && { shared: true }) });
    if (this.#latest?.id !== id) this.#latest = { id };
    if (this.#latest.isStarted || agent.config.capabilities.rewind === 'unsupported') return;
    this.#latest.isStarted = true;
    this.add({ id, mark: this.#latest.mark, hadHistory: agent.unresumed.isLoss });
  }

  async recordBefore(turn: Pick<TurnDriver, 'id' | 'noteFailure'>, signal: AbortSignal): Promise<void> {
    const { id } = turn;
    const before = await this.use(signal, (repository) => repository.checkpoint()).catch((error: ReinsError) => {
      if (!signal.aborted) turn.noteFailure(error);
      throw error;
    });
    this.add({ id, before });
    this.#open = id;
  }

  /** Records the files as the latest turn has left them, unless that is done. A failure is a warning. */
  async recordAfter(signal: AbortSignal): Promise<void> {
    this.waits.stop();
    try {
      await this.endSpan(signal);
    } catch (error) {
      if (!signal.aborted) this.giveUpAfter((error as Error).message);
    }
  }

  /** Warns, and leaves the latest span without an end. One that came later would take in a person's edits. */
  giveUpAfter(why: string): void {
    this.warn('checkpoint_failed', why);
    this.#open = undefined;
  }

  /** Notes a turn's end. If its agent is being ended, `recordAfter` follows. Otherwise that has been, or no prompt was taken. */
  ended({ retire, cause }: TurnMachineOutput): void {
    this.waits.stop();
    if (!retire && cause !== 'closed' && cause !== 'parked') this.endUnusedSpan();
  }

  /** Has later changes count as from outside the session. */
  async endSpan(signal: AbortSignal): Promise<void> {
    if (this.#open === undefined) return;
    this.add({ id: this.#open, after: await this.#record(signal) });
    this.#open = undefined;
  }

  /** As `endSpan`, for a span in which the agent has done nothing. That takes no checkpoint. */
  endUnusedSpan(): void {
    if (this.#open === undefined) return;
    this.add({ id: this.#open, after: this.#last?.checkpoint });
    this.#open = undefined;
  }

  /** Has later changes count as the latest turn's again. `first` may add entries that come before that one. */
  async beginSpan(signal: AbortSignal, first: () => void): Promise<void> {
    const before = await this.#record(signal);
    first();
    this.#openSpan({ before });
    await this.stored();
  }

  /** Has the changes from the latest checkpoint to the next count both as the turn's and as from outside. */
  shareSpan(): void {
    this.#openSpan({ before: this.#last?.checkpoint, shared: true });
  }

  /** Adds an entry. A turn that was still open ends where a rewind begins. */
  add(entry: CheckpointEntry): void {
    if (entry.rewind && entry.before) this.#open = undefined;
    const checkpoint = entry.after ?? entry.before;
    if (checkpoint) {
      this.#left = entry.before ? undefined : checkpoint;
      this.#last = { id: entry.id, checkpoint };
    }
    this.#parts.journal.patch({ checkpoints: [entry] });
  }

  warn(code: string, message: string): void {
    this.#parts.journal.append(null, { type: 'warning', data: { code, message } });
  }

  /** Resolves once all that was added is in the store, and fails while the store does. */
  async stored(): Promise<void> {
    const { journal } = this.#parts;
    await journal.synced();
    if (journal.failure) throw journal.failure;
  }

  async log(): Promise<CheckpointLog> {
    const { id, services } = this.#parts;
    await this.stored();
    return new CheckpointLog(await services.store.checkpoints(id));
  }

  /** A turn or a rewind that the session can go back to. */
  async stepOf(log: CheckpointLog, stepId: string): Promise<CheckpointEntry> {
    const { id, services } = this.#parts;
    const step = log.find(stepId);
    if (step) return step;
    if (services.store.retention === 'none')
      throw new ReinsError('unsupported', 'With "store: false" a session keeps no earlier turn to go back to.');
    if (!(await services.store.turn(id, stepId)))
      throw new ReinsError('not_found', `Session "${id}" has no turn "${stepId}".`);
    const cause = `Nothing was recorded of turn "${stepId}": the agent never took it, or an older Reins ran it`;
    throw new ReinsError('history_unavailable', `${cause}. Choose another turn.`, { turnId: stepId });
  }

  /** Where to branch the conversation so that it is as it was before a turn or a rewind, or with neither as it is. */
  async pointBefore(stepId: string | undefined, known?: CheckpointLog): Promise<BranchPoint> {
    const { config, hasHistory, conversation } = this.#parts.agent;
    const current = hasHistory ? conversation : undefined;
    if (stepId === undefined) return { conversation: current };
    if (config.capabilities.rewind === 'unsupported')
      throw new ReinsError(
        'unsupported',
        `"${config.adapter.kind}" cannot go back to an earlier turn of a conversation.`,
      );
    const log = known ?? (await this.log());
    return log.pointBefore(await this.stepOf(log, stepId), current);
  }

  /** Does some work on the session's git folder. Its failure is a `ReinsError`. */
  use<Result>(signal: AbortSignal, work: (repository: Repository) => Promise<Result>): Promise<Result> {
    const { id, services, agent, term } = this.#parts;
    return inOrder
      .inOrder(id, async () => {
        if (term?.isOver()) throw new ReinsError('session_owned', `This host no longer holds session "${id}".`);
        return withRepository({ id, options: agent.config.options }, services, signal, async (repository) => {
          if (term && !isRemote(agent.config.options.executor)) await this.#noteLeftover(repository.folder);
          return work(repository);
        });
      })
      .catch((error: unknown) => {
        throw ReinsError.wrap(error, 'workspace', 'The checkpoints could not be reached').with({ uncertain: false });
      });
  }

  async #record(signal: AbortSignal): Promise<string> {
    const checkpoint = await this.use(signal, (repository) => repository.checkpoint());
    signal.throwIfAborted();
    return checkpoint;
  }

  #openSpan(entry: Pick<CheckpointEntry, 'before' | 'shared'>): void {
    const id = this.#open ?? this.#last?.id;
    if (id === undefined) return;
    this.add({ id, ...entry });
    this.#open = id;
  }

  /** The host that deletes the session may not reach this one's state folder. */
  async #noteLeftover(folder: string): Promise<void> {
    const key = { sessionId: this.#parts.id, place: 'checkpoints' };
    const leftovers = await Leftovers.ofSessions(this.#parts.services.homes);
    if (!(await leftovers.find(key))) await leftovers.save({ ...key, items: { [folder]: { paths: [folder] } } });
  }
}
