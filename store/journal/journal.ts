import { type Actor, type ActorOptions, createActor, type Snapshot, waitFor } from 'xstate';
import { type JournalEvent, journalMachine } from '../../machines/charts/journal-machine.js';
import {
  type Clock,
  copyJson,
  type DeltaType,
  type ErrorInfo,
  type EventDraft,
  isDelta,
  ReinsError,
  type ReinsEvent,
  type Timeouts,
  type TurnEnd,
} from '../../machines/contract/index.js';
import type { Charge } from '../budget-store.js';
import { StoreBusyError } from '../errors.js';
import type { Claim, SessionPatch, SessionWrite, Store, StoredTurn } from '../store.js';
import type { JournalWriter, WriteSource } from './journal-writer.js';
import { type Entry, entryOf, WriteBuffer } from './write-buffer.js';

/** What a journal tells its session. None of these may throw. */
interface JournalListener {
  /** An event may be seen now. They come in order. */
  publish(event: ReinsEvent, bytes: number): void;
  /** Writes are failing. Called before the events that waited are published, so they can still be changed. */
  degraded(error: ReinsError, stalled: boolean): void;
  /** The session cannot go on: its buffer is full, or it has another owner. */
  lost(error: ReinsError): void;
}

/** What a journal is made of. */
interface JournalParts {
  claim: Claim;
  store: Store;
  writer: JournalWriter;
  clock: Clock;
  timeouts: Timeouts;
  listener: JournalListener;
  inspect?: ActorOptions<typeof journalMachine>['inspect'];
}

/** An entry that is not published yet, or a wait for all that is ahead of it. */
type Held = Entry & { onRelease?: () => void };

const endsSession = ({ event }: Entry): boolean =>
  event?.type === 'session.closed' || event?.type === 'session.retired';

/** Numbers one session's events, and publishes each once it is stored, or at once if it is a delta. */
export class Journal implements WriteSource {
  readonly #parts: JournalParts;
  readonly #buffer = new WriteBuffer();
  /** Absent while the journal rests, which is as good as `durable`. */
  #actor?: Actor<typeof journalMachine>;
  /** What the machine was when it went to rest. */
  #resting?: Snapshot<unknown>;
  readonly #held: Held[] = [];
  /** How many at the front of those have been published by a release that is under way. */
  #released = 0;
  #seq = 0;
  #storedSeq = 0;
  #publishedSeq = 0;
  #error?: ReinsError;

  constructor(parts: JournalParts) {
    this.#parts = parts;
    this.#machine();
  }

  /** Why writes are failing, if they are. */
  get failure(): ReinsError | undefined {
    return this.#actor?.getSnapshot().matches('degraded') ? this.#error : undefined;
  }

  /** Continues the numbering of a stored session. */
  continueFrom(lastSeq: number): void {
    this.#seq = this.#storedSeq = this.#publishedSeq = lastSeq;
  }

  /** That of the latest event. */
  get lastSeq(): number {
    return this.#seq;
  }

  /** Adds an event, and returns its seq. Throws, adding nothing, if the event is not JSON. */
  append(turnId: string | null, draft: EventDraft, charge?: Charge): number {
    const event = this.#stamp(turnId, draft);
    const entry = isDelta(event) ? undefined : entryOf(event);
    this.#seq++;
    if (entry) this.#add(charge ? { ...entry, charge } : entry);
    else this.#addDelta(event as ReinsEvent<DeltaType>);
    return event.seq;
  }

  /** Changes the session's row, in order with the events. */
  patch(patch: SessionPatch): void {
    this.#add({ patch, bytes: 0, barrier: true });
  }

  /** Resolves once all that was added so far is published, which means stored unless the journal is degraded. */
  synced(): Promise<void> {
    return new Promise((onRelease) => {
      this.#held.push({ bytes: 0, barrier: false, onRelease });
      this.#release();
    });
  }

  /** Resolves once all that was added so far is in the store. While the store fails, that may be never. */
  async stored(): Promise<void> {
    await this.synced();
    if (this.failure)
      await waitFor(this.#machine(), (snapshot) => snapshot.matches('durable')).catch(() => new Promise(() => {}));
  }

  isPublished(seq: number): boolean {
    return seq <= this.#publishedSeq;
  }

  /** Whether a lifecycle event is in the store, or in a commit that may have worked or may yet. */
  mayBeStored(seq: number): boolean {
    return seq <= this.#storedSeq || this.#buffer.isOffered(seq);
  }

  /** Whether nobody has seen an event, and the store certainly does not have it. */
  isUnwritten(seq: number): boolean {
    return !this.isPublished(seq) && !this.mayBeStored(seq);
  }

  /** Takes back an event that `isUnwritten` holds for. */
  retract(seq: number): void {
    const [entry] = this.#held.splice(
      this.#held.findIndex((held) => held.event?.seq === seq),
      1,
    );
    this.#buffer.retract(entry as Held);
  }

  /** Replaces a turn's success, if nobody has seen that yet. */
  revise(turnId: string, status: TurnEnd, error: ErrorInfo | undefined): void {
    for (const entry of this.#held) {
      const { event } = entry;
      if (event?.type === 'turn.completed' && event.turnId === turnId)
        entry.event = { ...event, type: `turn.${status}`, data: { ...event.data, status, error } } as ReinsEvent;
    }
  }

  /** The next page of published events after a seq, whether or not they have reached the store. It may have only those of `turn`. */
  async read(after: number, turn?: StoredTurn): Promise<ReinsEvent[]> {
    const { store, claim } = this.#parts;
    const isStored = after < this.#storedSeq;
    const turnId = turn?.end && turn.end.seq <= this.#storedSeq ? turn.id : undefined;
    const page = isStored ? await store.events(claim.sessionId, after, turnId) : this.#buffer.eventsOf(claim.sessionId);
    if (isStored && page.length === 0) {
      throw new ReinsError('history_unavailable', `Session "${claim.sessionId}" has been deleted, with its events.`);
    }
    return page.filter(({ seq }) => seq > after && seq <= this.#publishedSeq);
  }

  /** Writes no more. What is not stored stays readable, and what is added from now on is only published. */
  close(): void {
    this.#tell({ type: 'close' });
  }

  /** Stops the machine until the next event, if all is stored. It is a quarter of a sleeping session's memory. */
  rest(): void {
    if (!this.#buffer.isEmpty || !this.#actor?.getSnapshot().matches('durable')) return;
    this.#resting = this.#actor.getPersistedSnapshot();
    this.#actor.stop();
    this.#actor = undefined;
  }

  begin(): SessionWrite | undefined {
    const entries = this.#buffer.begin();
    // An empty write is how a degraded journal with nothing left to store learns that the store is back.
    if (this.#isClosed || (entries.length === 0 && !this.failure)) return undefined;
    const write: SessionWrite = { claim: this.#parts.claim, events: [], patch: {} };
    for (const { event, charge, run, patch } of entries) {
      const stored = event ?? run;
      if (stored) write.events.push(stored);
      else if (patch?.checkpoints) write.patch.checkpoints = [...(write.patch.checkpoints ?? []), ...patch.checkpoints];
      else Object.assign(write.patch, patch);
      if (event && charge) write.charges = (write.charges ?? new Map()).set(event.seq, charge);
    }
    return write;
  }

  committed(): void {
    const stored = this.#buffer.committed();
    for (const entry of stored) {
      entry.barrier = false;
      this.#storedSeq = (entry.event ?? entry.run)?.seq ?? this.#storedSeq;
    }
    if (!this.#buffer.isEmpty) this.#parts.writer.schedule(this, true);
    this.#tell({ type: 'committed', waiting: this.#buffer.hasBarrier });
    if (!this.failure) this.#error = undefined;
    if (stored.some(endsSession)) this.close();
  }

  failed(error: ReinsError): void {
    this.#buffer.failed(error.uncertain);
    this.#error = error;
    if (!(error instanceof StoreBusyError)) this.#tell({ type: 'failed' });
  }

  refused(): void {
    const { claim, listener } = this.#parts;
    if (this.#isClosed) return;
    this.#error = new ReinsError(
      'session_owned',
      `Session "${claim.sessionId}" was taken over, so this host stopped it.`,
    );
    listener.lost(this.#error);
    this.close();
  }

  async giveUp(): Promise<void> {
    if (this.#isClosed || this.#buffer.isEmpty) return;
    const { claim, store } = this.#parts;
    this.close();
    process.emitWarning(`The last events of session "${claim.sessionId}" were not stored. ${this.#error?.message}`, {
      code: 'REINS_STORE',
    });
    // If the store is still failing, whoever opens it next settles the session.
    await store.release(claim, 'lostEvents').catch(() => {});
  }

  get #isClosed(): boolean {
    return this.#actor?.getSnapshot().matches('closed') === true;
  }

  #stamp(turnId: string | null, { type, data, raw }: EventDraft): ReinsEvent {
    const { claim, clock } = this.#parts;
    const { sessionId } = claim;
    const seq = this.#seq + 1;
    const at = clock.now();
    return (
      raw === undefined ? { seq, sessionId, turnId, at, type, data } : { seq, sessionId, turnId, at, type, data, raw }
    ) as ReinsEvent;
  }

  #add(entry: Entry): void {
    const wasFull = this.#buffer.isFull;
    this.#held.push(entry);
    this.#buffer.push(entry);
    this.#parts.writer.schedule(this, entry.barrier);
    if (entry.barrier) this.#tell({ type: 'append' });
    if (this.#buffer.isFull && !wasFull) queueMicrotask(() => this.#overflow());
    this.#release();
  }

  /** The buffer keeps nothing of the event itself, so subscribers can have it as it is. */
  #addDelta(event: ReinsEvent<DeltaType>): void {
    const wasFull = this.#buffer.isFull;
    const bytes = this.#buffer.pushDelta(event);
    this.#parts.writer.schedule(this, false);
    if (this.#buffer.isFull && !wasFull) queueMicrotask(() => this.#overflow());
    if (this.#held.length > 0) this.#held.push({ event, bytes, barrier: false });
    else this.#publish(event, bytes);
  }

  #publish(event: ReinsEvent, bytes: number): void {
    this.#publishedSeq = event.seq;
    this.#parts.listener.publish(event, bytes);
  }

  #tell(event: JournalEvent): void {
    if (!this.#isClosed && this.#machine().getSnapshot().can(event)) this.#machine().send(event);
  }

  #machine(): Actor<typeof journalMachine> {
    if (this.#actor) return this.#actor;
    const { claim, clock, timeouts, inspect } = this.#parts;
    this.#actor = createActor(journalMachine, {
      id: `journal:${claim.sessionId}`,
      input: { timeouts },
      // It may wake inside another machine's action, where XState warns of an initial transition.
      snapshot: this.#resting,
      clock,
      inspect,
    });
    this.#actor.on('degraded', ({ stalled }) => this.#degrade(stalled));
    this.#actor.subscribe(() => this.#release());
    return this.#actor.start();
  }

  /** The listener may add to the journal, and so call this again before it has returned. */
  #release(): void {
    for (let next = this.#held[this.#released]; next; next = this.#held[this.#released]) {
      const { event, bytes, barrier, onRelease } = next;
      if (barrier && !this.#actor?.getSnapshot().hasTag('publishesUnstored')) break;
      this.#released++;
      onRelease?.();
      if (event) this.#publish(barrier ? copyJson(event) : event, bytes);
    }
    this.#held.splice(0, this.#released);
    this.#released = 0;
  }

  #degrade(stalled: boolean): void {
    const { timeouts, listener } = this.#parts;
    if (stalled && !(this.#error instanceof StoreBusyError)) {
      this.#error = new ReinsError(
        'store',
        `The store did not finish a write within ${timeouts.store} ms (timeouts.store).`,
      );
    }
    const error = this.#error as ReinsError;
    // The next owner numbers on from the closing event, so no seq may follow that one.
    if (!this.#held.some(endsSession)) {
      this.#held.push(entryOf(this.#stamp(null, { type: 'store.failed', data: { error: error.toJSON() } })));
      this.#seq++;
    }
    listener.degraded(error, stalled);
  }

  #overflow(): void {
    const cause = this.failure?.message ?? 'The store is too slow.';
    this.#parts.listener.lost(
      new ReinsError('store', `The session was stopped because its unstored events fill their buffer. ${cause}`),
    );
  }
}
