import type { ConversationTransfer } from '../../../machines/contract/index.js';
import type { Source } from './source.js';
import { goesOnFrom, tailStart } from './stored-copy.js';

/** A conversation that its agent exports and imports. It has one part, which is named by its id. */
export function transferSource(transfer: ConversationTransfer): Source {
  return {
    has: async (name) => (await transfer.export(name)) !== undefined,
    async read(name, copy) {
      const exported = await transfer.export(name);
      if (exported === undefined) return [];
      const text = Buffer.from(exported);
      const part = copy.part(name);
      return [
        { name, start: 0, text, base: part && goesOnFrom(part, text.subarray(tailStart(part))) ? part : undefined },
      ];
    },
    async restore(name, copy) {
      const part = copy.part(name);
      return part !== undefined && transfer.import(name, (await copy.text(part)).toString());
    },
  };
}
