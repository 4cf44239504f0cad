import { createHash, randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';
import type { ConversationStore, CopyRecord, Piece } from '../../../store/conversation-store.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Claim } from '../../../store/store.js';

/** One file of a conversation, or its export, as far as it is stored. */
export interface Part {
  /** Its pieces are stored under this. */
  id: string;
  bytes: number;
  /** Hashes of its first and last `SAMPLE_BYTES`, by which a text is known to go on from it without a read of the whole. */
  head: string;
  tail: string;
}

/** A session may have had several conversations, which may share a file. */
interface Manifest {
  parts: [name: string, part: Part][];
  conversations: [nativeId: string, names: string[]][];
}

/** What a part gains: the text from byte `start`, of which the store has what its `base` has. */
export interface Growth {
  name: string;
  base?: Part;
  start: number;
  text: Buffer;
}

/** Enough to take in the ids and times of a few entries. */
export const SAMPLE_BYTES = 4_096;

const PIECE_BYTES = 1 << 20;
/** As fast as gzip, and smaller. */
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } };

/** The hash of a sample. */
export function hashOf(sample: Buffer): string {
  return createHash('sha256').update(sample).digest('base64url');
}

/** The byte at which a part's `tail` begins. */
export function tailStart({ bytes }: Part): number {
  return Math.max(0, bytes - SAMPLE_BYTES);
}

/** Whether a text that was read from `tailStart` has all of a part. */
export function goesOnFrom(part: Part, fromTail: Buffer | undefined): fromTail is Buffer {
  return fromTail !== undefined && hashOf(fromTail.subarray(0, part.bytes - tailStart(part))) === part.tail;
}

interface Shelf {
  sessionId: string;
  store: ConversationStore;
  sealer: Sealer;
}

/** One revision of what the store has of a session's conversations. */
export class StoredCopy {
  readonly seq: number;
  /** See `ConversationStore.record`. */
  readonly isBehind: boolean;
  readonly #shelf: Shelf;
  readonly #revision: number;
  readonly #parts: Map<string, Part>;
  readonly #conversations: Map<string, string[]>;

  /** Fails with `seal_key` or `store`. */
  static async load(shelf: Shelf): Promise<StoredCopy> {
    const { sessionId, store, sealer } = shelf;
    const record = await store.record(sessionId);
    if (!record) return new StoredCopy(shelf, { revision: 0, seq: 0 }, { parts: [], conversations: [] });
    const manifest = (await sealer.unseal(subjectOf(shelf), record.manifest, sessionId)) as Manifest;
    return new StoredCopy(shelf, record, manifest);
  }

  private constructor(shelf: Shelf, record: Omit<CopyRecord, 'manifest'> & { isBehind?: boolean }, manifest: Manifest) {
    this.seq = record.seq;
    this.isBehind = record.isBehind ?? false;
    this.#shelf = shelf;
    this.#revision = record.revision;
    this.#parts = new Map(manifest.parts);
    this.#conversations = new Map(manifest.conversations);
  }

  part(name: string): Part | undefined {
    return this.#parts.get(name);
  }

  /** By name. None if the conversation has no copy. */
  partsOf(nativeId: string): [name: string, part: Part][] {
    return (this.#conversations.get(nativeId) ?? []).map((name) => [name, this.#parts.get(name) as Part]);
  }

  async text(part: Part): Promise<Buffer> {
    const { sessionId, store, sealer } = this.#shelf;
    const texts: Buffer[] = [];
    for (const piece of await store.pieces(sessionId, part.id)) {
      const packed = await sealer.unsealBytes(subjectOf(this.#shelf, piece), piece.data, sessionId);
      texts.push(await promisify(brotliDecompress)(packed));
    }
    // The owner of a fork's parent may have added more.
    return Buffer.concat(texts).subarray(0, part.bytes);
  }

  /** Stores the next revision, in which a conversation has just these parts, and gives it. */
  async save(claim: Claim, seq: number, nativeId: string, growths: Growth[]): Promise<StoredCopy> {
    const { store, sealer } = this.#shelf;
    const conversations = new Map(this.#conversations).set(
      nativeId,
      growths.map(({ name }) => name),
    );
    const needed = new Set([...conversations.values()].flat());
    const parts = new Map([...this.#parts].filter(([name]) => needed.has(name)));
    const added: Piece[] = [];
    for (const { name, base, start, text } of growths) {
      const id = base?.id ?? randomUUID();
      const head = base && start > 0 ? base.head : hashOf(text.subarray(0, SAMPLE_BYTES));
      parts.set(name, { id, bytes: start + text.length, head, tail: hashOf(text.subarray(-SAMPLE_BYTES)) });
      for (let at = (base?.bytes ?? 0) - start; at < text.length; at += PIECE_BYTES) {
        const piece = { part: id, start: start + at };
        const packed = await promisify(brotliCompress)(text.subarray(at, at + PIECE_BYTES), COMPRESSION);
        added.push({ ...piece, data: await sealer.sealBytes(subjectOf(this.#shelf, piece), packed) });
      }
    }
    const dropped = [...this.#parts].filter(([name, { id }]) => parts.get(name)?.id !== id).map(([, { id }]) => id);
    const manifest: Manifest = { parts: [...parts], conversations: [...conversations] };
    const record = { revision: this.#revision + 1, seq, manifest: await sealer.seal(subjectOf(this.#shelf), manifest) };
    await store.save(claim, record, added, dropped);
    return new StoredCopy(this.#shelf, record, manifest);
  }
}

/** Ties what is sealed to its session and its place there. */
function subjectOf({ sessionId }: Shelf, piece?: Omit<Piece, 'data'>): string {
  return JSON.stringify(['conversation', sessionId, piece?.part, piece?.start]);
}
