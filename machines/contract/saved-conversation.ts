/** The most that the store copies of one file of a conversation, or of its export. Each is held in memory whole. */
export const MAX_CONVERSATION_BYTES = 256 << 20;

/** A file of a conversation, by its absolute path. With `bytes`, only that much of its start belongs to it. */
export interface ConversationFile {
  path: string;
  bytes?: number;
}

/** What Reins needs to know of a conversation's lines. */
export interface ConversationLines {
  /**
   * Whether a line, parsed as JSON, is a prompt or a steer. More of these than Reins has sent show that someone else has
   * worked in a restored conversation while the agent ran, so it is not deleted with its session.
   */
  isPrompt?(entry: Record<string, unknown>): boolean;
}

/** A conversation that is kept in files of lines, which grow at their end. */
export interface ConversationFiles extends ConversationLines {
  /** Files are restored below it, by the paths that they had below it when they were copied. */
  folder: string;
  /** The files of a conversation, and no others. None if the agent does not have all of it. */
  find(nativeId: string): Promise<ConversationFile[]>;
  /** What else the agent saves for the conversation of a file. It is not copied, and is removed with a restored file. */
  beside?(path: string): string[];
  /**
   * Has the agent drop its index of a file. It is called before the file is replaced by other text, and in the next
   * launch after a restored file is removed.
   */
  forget?(path: string): Promise<void>;
}

/** A conversation that only the running agent can read and write. */
export interface ConversationTransfer extends ConversationLines {
  /** The conversation as lines, oldest first. Undefined if the agent does not have it. */
  export(nativeId: string): Promise<string | undefined>;
  /** Gives the agent what `export` once gave, unless it has all of that. Says whether it changed anything. */
  import(nativeId: string, text: string): Promise<boolean>;
  /** Deletes a conversation that was imported, if the agent has it, once its session is gone. */
  remove?(nativeId: string): Promise<void>;
  /** Tells this database from the agent's others on the machine. `remove` is called in a launch that has the same. */
  place?: string;
}

/** How an agent saves its conversations. */
export type SavedConversations = ConversationFiles | ConversationTransfer;
