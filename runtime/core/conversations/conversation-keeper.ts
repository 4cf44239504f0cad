import { messageOf, ReinsError } from '../../../machines/contract/index.js';
import type { ConversationStore } from '../../../store/conversation-store.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { Claim } from '../../../store/store.js';
import { CheckpointLog } from '../checkpoints/checkpoint-log.js';
import type { SessionOptions } from '../options/session-options.js';
import type { Services } from '../session/services.js';
import { type Guest, RestoredItems } from './restored-items.js';
import { isNews, type Source } from './source.js';
import { StoredCopy } from './stored-copy.js';

/** What a keeper needs of its session. */
interface KeeperParts {
  claim: Claim;
  services: Pick<Services, 'store' | 'sealer' | 'clock' | 'homes'>;
  journal: Pick<Journal, 'lastSeq'>;
  /** The session that it is forked from, if it is new. */
  parentId?: string;
}

type Warn = (code: string, message: string) => void;

/** The store's copy of a session's conversation, from launch to launch. `copyMachine` decides when it is brought up to date. */
export class ConversationKeeper {
  /** If not, a copy from before serves for one more launch, and is then deleted. */
  readonly isWanted: boolean;
  readonly clock: Services['clock'];
  readonly #parts: KeeperParts;
  readonly #store: ConversationStore;
  readonly #warn: Warn;
  /** Nobody else writes it while the claim holds. Absent while a write leaves it in doubt. */
  #copy?: StoredCopy;
  #turnEnd = 0;
  #lastWarning?: string;

  /** None unless the store is on disk. */
  static of(parts: KeeperParts, options: SessionOptions, warn: Warn): ConversationKeeper | undefined {
    const { conversations } = parts.services.store;
    return conversations && new ConversationKeeper(parts, conversations, options.storeConversation ?? true, warn);
  }

  private constructor(parts: KeeperParts, store: ConversationStore, isWanted: boolean, warn: Warn) {
    this.isWanted = isWanted;
    this.clock = parts.services.clock;
    this.#parts = parts;
    this.#store = store;
    this.#warn = warn;
  }

  /** Has the next copy record that it covers a turn, even if it finds nothing new. */
  noteTurnEnd(seq: number): void {
    this.#turnEnd = seq;
  }

  /** Whether the store has a copy that `restore` could use. It needs no key. */
  async hasCopy(): Promise<boolean> {
    const { claim, parentId } = this.#parts;
    return Boolean((await this.#store.record(claim.sessionId)) ?? (parentId && (await this.#store.record(parentId))));
  }

  /** Whether all of a conversation is one turn, whose host died before the first copy. No other home could ever continue it. */
  async wasCutOffUncopied(nativeId: string): Promise<boolean> {
    const { claim, services } = this.#parts;
    if (!this.isWanted || (await this.#own()).partsOf(nativeId).length > 0) return false;
    const log = new CheckpointLog(await services.store.checkpoints(claim.sessionId));
    const last = log.find(log.turnsBefore().at(-1) ?? '');
    const turn = last?.hadHistory === false ? await services.store.turn(claim.sessionId, last.id) : undefined;
    // The response to a parked request goes to the agent without the task.
    const parked = await services.store.requests({ sessionId: claim.sessionId, status: ['parked'] });
    return turn?.end?.outcome.status === 'interrupted' && parked.length === 0;
  }

  /** What the session has in the home of one launch. */
  itemsIn(source: Source, options: Guest['options']): Promise<RestoredItems> {
    const { claim, parentId, services } = this.#parts;
    return RestoredItems.open({ sessionId: claim.sessionId, parentId, options, services }, source);
  }

  /** Gives the agent what it lacks of a conversation, if anything, and names what it has gained. Without the key, one that it has serves as it is. */
  async restore(source: Source, nativeId: string): Promise<string[] | undefined> {
    const copy = await this.#withConversation(nativeId).catch(async (error: ReinsError) => {
      if (error.code === 'seal_key' && (await source.has(nativeId))) return undefined;
      throw error;
    });
    const restored = await (copy && source.restore(nativeId, copy))?.catch((error: unknown) => {
      throw ReinsError.wrap(error, 'launch_failed', 'The conversation could not be restored from the store');
    });
    const message = 'The conversation was restored from a copy that was made before its last turn ended.';
    if (restored && copy?.isBehind)
      this.#warn('conversation_behind', `${message} The agent may not know all of that turn.`);
    return restored?.gained;
  }

  /** Stores what is new of a conversation, unless `signal` aborts first. */
  async update(source: Source, nativeId: string, signal: AbortSignal): Promise<void> {
    const { claim, journal } = this.#parts;
    if (!this.isWanted) return void ((await this.hasCopy()) && (await this.#store.remove(claim)));
    const [seq, turnEnd] = [journal.lastSeq, this.#turnEnd];
    const copy = await this.#own();
    const growths = await source.read(nativeId, copy);
    if (growths.length === 0 || !(growths.some(isNews) || copy.isBehind || turnEnd > copy.seq)) return;
    signal.throwIfAborted();
    this.#copy = undefined;
    this.#copy = await copy.save(claim, seq, nativeId, growths);
    this.#lastWarning = undefined;
  }

  /** Reports a failed copy, unless the one before it failed in the same way. */
  warn(cause: unknown): void {
    const why = messageOf(cause).replace(/\.$/, '');
    if (why === this.#lastWarning) return;
    this.#lastWarning = why;
    this.#warn('conversation_not_stored', `The conversation could not be copied to the store: ${why}.`);
  }

  async #withConversation(nativeId: string): Promise<StoredCopy> {
    const { parentId } = this.#parts;
    const own = await this.#own();
    return parentId === undefined || own.partsOf(nativeId).length > 0 ? own : this.#load(parentId);
  }

  async #own(): Promise<StoredCopy> {
    this.#copy ??= await this.#load(this.#parts.claim.sessionId);
    return this.#copy;
  }

  #load(sessionId: string): Promise<StoredCopy> {
    return StoredCopy.load({ sessionId, store: this.#store, sealer: this.#parts.services.sealer });
  }
}
