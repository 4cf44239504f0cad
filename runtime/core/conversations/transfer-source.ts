import type { ConversationFile, ConversationTransfer, ReinsError } from '../../../machines/contract/index.js';
import { promptsIn, type Source } from './source.js';
import { goesOnFrom, tailStart } from './stored-copy.js';

/** A conversation that its agent exports and imports. It has one part, which is named by its id. */
export function transferSource(transfer: ConversationTransfer): Source {
  // An agent may change an old line.
  const linesIn = (text: string | undefined): number => text?.split('\n').length ?? 0;
  /** Undefined for a conversation that is too long to export. */
  const sizeOf = (name: string): Promise<number | undefined> =>
    transfer.export(name).then(linesIn, (error: ReinsError) => {
      if (error.code === 'frame_too_large') return undefined;
      throw error;
    });
  let last: { name: string; lines: number } | undefined;
  /** The prompts that each conversation had when it was restored or first read, and those that the last read has found since. */
  const prompts = new Map<string, number>();
  let added = 0;
  return {
    get promptsAdded(): number {
      return added;
    },
    has: async (name) => (await sizeOf(name)) !== 0,
    itemsOf: async (name) => [{ path: name }],
    place: transfer.place ?? '',
    get lastRead(): ConversationFile[] {
      return last ? [{ path: last.name }] : [];
    },
    pathsOf: () => [],
    sizeOf,
    lastSizeOf: async (name) => (last?.name === name ? last.lines : undefined),
    forget: transfer.remove?.bind(transfer),
    async read(name, copy) {
      const exported = await transfer.export(name);
      if (exported === undefined) return [];
      last = { name, lines: linesIn(exported) };
      const count = promptsIn(exported, transfer);
      if (!prompts.has(name)) prompts.set(name, count);
      added = count - (prompts.get(name) as number);
      const text = Buffer.from(exported);
      const part = copy.part(name);
      return [
        { name, start: 0, text, base: part && goesOnFrom(part, text.subarray(tailStart(part))) ? part : undefined },
      ];
    },
    async restore(name, copy) {
      const part = copy.part(name);
      if (!part) return undefined;
      const size = await sizeOf(name);
      // The copy did fit in an export, so the agent has more than that.
      if (size === undefined) return undefined;
      const gained = size === 0 ? [name] : [];
      const text = (await copy.text(part)).toString();
      prompts.set(name, promptsIn(text, transfer));
      return (await transfer.import(name, text)) ? { gained } : undefined;
    },
  };
}
