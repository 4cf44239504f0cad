import { type Actor, createActor, toPromise } from 'xstate';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { COPY_PAUSE_MS, type CopyEvent, copyMachine, LAST_COPY_MS } from '../../../machines/charts/copy-machine.js';
import {
  type Files,
  isDelta,
  isTerminal,
  type ReinsEvent,
  type SavedConversations,
} from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';
import { MAX_SLICE_BYTES } from '../workspaces/item-size.js';
import type { ConversationKeeper } from './conversation-keeper.js';
import { FileSource } from './file-source.js';
import type { Guest, RestoredItems } from './restored-items.js';
import type { Source } from './source.js';
import { transferSource } from './transfer-source.js';

/** During a turn, copies take at most this share of the time. */
const BUSY_SHARE = 0.05;

/** The events after which an agent has saved more. */
const PROGRESS = /^(turn\.(started|resumed|postponed)|message\.completed|tool\.|request\.)/;

const drivers = new Drivers<Copier>();

const wiredCopy = copyMachine.provide({
  actors: {
    copy: drivers.step((copier) => copier.copy()),
    join: drivers.step(async (copier) => copier.latest),
  },
  actions: {
    warn: (scope) => drivers.of(scope).warn((scope.event as { error?: unknown }).error),
    warnOverdue: (scope) => drivers.of(scope).warn(`it took over ${LAST_COPY_MS} ms`),
  },
  delays: { pause: (scope) => drivers.of(scope).pauseMs },
});

/** Restores and copies the conversation of one launch. */
export class Copier {
  /** The latest copy, which may be under way. */
  latest?: Promise<void>;
  pauseMs = COPY_PAUSE_MS;
  /** The prompts and steers that the agent has been given, or has given itself. */
  promptsSent = 0;
  readonly #keeper: ConversationKeeper;
  readonly #resumes?: string;
  readonly #nativeId: () => string | undefined;
  readonly #over = new AbortController();
  #source?: Source;
  #items?: RestoredItems;
  /** Whether the conversation is out of reach once the launch has closed. */
  #needsLaunch = false;
  /** It starts when the agent is open, so a launch that fails stores nothing. */
  #actor?: Actor<typeof copyMachine>;

  /** The launch continues or branches the conversation that it `resumes`, and has the one that `nativeId` gives. */
  constructor(keeper: ConversationKeeper, resumes: string | undefined, nativeId: () => string | undefined) {
    this.#keeper = keeper;
    this.#resumes = resumes;
    this.#nativeId = nativeId;
  }

  /** Whether the launch could go on in a home that lacks its conversation. */
  canRestore(): Promise<boolean> {
    return this.#keeper.hasCopy();
  }

  /** See `AgentHost.keepConversation`. */
  async keep(saved: SavedConversations, files: Files, maxFrameBytes: number, options: Guest['options']): Promise<void> {
    // A slice comes from another machine in base64, twice over.
    const sliceBytes = Math.ceil(Math.min(MAX_SLICE_BYTES, maxFrameBytes / 4));
    const source = 'folder' in saved ? new FileSource(saved, files, sliceBytes) : transferSource(saved);
    this.#items = await this.#keeper.itemsIn(source, options);
    if (this.#resumes !== undefined) {
      await this.#items.checkBefore(this.#resumes);
      const gained = await this.#keeper.restore(source, this.#resumes);
      if (gained) await this.#items.addRestored(gained);
    }
    this.#source = source;
    this.#needsLaunch = !('folder' in saved) || files !== localFiles;
  }

  /** The agent is open. A conversation that it continues may be new to the store, and a copy may be no longer wanted. */
  begin(): void {
    if (!this.#source) return;
    this.#actor = createActor(wiredCopy, { clock: this.#keeper.clock });
    drivers.set(this.#actor, this);
    this.#actor.subscribe({ complete: () => this.#over.abort() });
    this.#actor.start();
    if (this.#resumes !== undefined || !this.#keeper.isWanted) this.#tell('due');
  }

  /** Takes each event that the session publishes. */
  hear(event: ReinsEvent): void {
    const keeper = this.#keeper;
    if (!this.#actor || !keeper.isWanted) return;
    // Until its first copy, a new conversation would not outlast its home.
    if (isDelta(event)) return void (this.latest ?? this.#tell('due'));
    if (isTerminal(event)) keeper.noteTurnEnd(event.seq);
    if (isTerminal(event) || event.type === 'request.created') this.#tell('due');
    if (PROGRESS.test(event.type)) this.#tell('progress');
  }

  /** Makes the last copy and ends the launch. Files on this machine are read afterwards, with what the agent wrote on its way out. */
  async finishAround(endLaunch: () => Promise<void>): Promise<void> {
    const actor = this.#actor;
    if (actor?.getSnapshot().status !== 'active') return endLaunch();
    if (!this.#needsLaunch) {
      await endLaunch();
      if (this.latest && this.#keeper.isWanted) this.#tell('progress');
    }
    this.#tell('finish');
    if (actor.getSnapshot().status === 'active') await toPromise(actor);
    if (this.#needsLaunch) await endLaunch();
    await this.#items?.letGo();
  }

  abandon(): void {
    this.#tell('abandon');
  }

  copy(): Promise<void> {
    const { clock } = this.#keeper;
    const [nativeId, began] = [this.#nativeId(), clock.monotonic()];
    const copying =
      nativeId === undefined ? undefined : this.#keeper.update(this.#source as Source, nativeId, this.#over.signal);
    this.latest = Promise.resolve(copying)
      .then(() => this.#items?.addRead(nativeId, this.promptsSent))
      .finally(() => {
        this.pauseMs = Math.max(COPY_PAUSE_MS, (clock.monotonic() - began) / BUSY_SHARE);
      });
    return this.latest;
  }

  warn(cause: unknown): void {
    this.#keeper.warn(cause);
  }

  #tell(type: CopyEvent['type']): void {
    if (this.#actor?.getSnapshot().status === 'active') this.#actor.send({ type });
  }
}
