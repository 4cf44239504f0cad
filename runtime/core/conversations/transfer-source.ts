import type { ConversationFile, ConversationTransfer } from '../../../machines/contract/index.js';
import type { Source } from './source.js';
import { goesOnFrom, tailStart } from './stored-copy.js';

/** A conversation that its agent exports and imports. It has one part, which is named by its id. */
export function transferSource(transfer: ConversationTransfer): Source {
  const has = async (name: string): Promise<boolean> => (await transfer.export(name)) !== undefined;
  // An agent may change an old line.
  const linesIn = (text: string | undefined): number | undefined => text?.split('\n').length;
  let last: { name: string; lines: number | undefined } | undefined;
  return {
    has,
    place: transfer.place ?? '',
    get lastRead(): ConversationFile[] {
      return last ? [{ path: last.name }] : [];
    },
    pathsOf: () => [],
    sizeOf: async (name) => linesIn(await transfer.export(name)),
    lastSizeOf: async (name) => (last?.name === name ? last.lines : undefined),
    forget: transfer.remove?.bind(transfer),
    async read(name, copy) {
      const exported = await transfer.export(name);
      if (exported === undefined) return [];
      last = { name, lines: linesIn(exported) };
      const text = Buffer.from(exported);
      const part = copy.part(name);
      return [
        { name, start: 0, text, base: part && goesOnFrom(part, text.subarray(tailStart(part))) ? part : undefined },
      ];
    },
    async restore(name, copy) {
      const part = copy.part(name);
      if (!part) return undefined;
      const gained = (await has(name)) ? [] : [name];
      return (await transfer.import(name, (await copy.text(part)).toString())) ? { gained } : undefined;
    },
  };
}
