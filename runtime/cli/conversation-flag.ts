import { Option } from 'commander';

/** The flag for `storeConversation: false`. */
export function storingOption(): Option {
  return new Option('--no-store-conversation', "keep no copy of the agent's conversation in the store");
}

/** Without the flag commander gives true, which must not undo the choice of an agent or a stored session. */
export function storingIn({ storeConversation }: { storeConversation?: boolean }): { storeConversation?: false } {
  return storeConversation === false ? { storeConversation } : {};
}
