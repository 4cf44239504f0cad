import type { Part } from '../../machines/contract/index.js';
import { withoutCommand } from './plain-text.js';

/** A prompt as the protocol's content blocks. Agents differ on which of its texts may hold a command. */
export function blocksOf(parts: readonly Part[]): object[] {
  return parts.map((part) =>
    part.type === 'text'
      ? { type: 'text', text: withoutCommand(part.text) }
      : { type: 'image', mimeType: part.mediaType, data: part.data },
  );
}
