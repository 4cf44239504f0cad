import { basename, join } from 'node:path';
import { z } from 'zod';
import { type Conversation, type Files, ReinsError } from '../../machines/contract/index.js';
import type { State } from './frames.js';

/** Left to itself, a resumed conversation runs as its last turn did, whose model may have been that turn's alone. */
export const ResumeState = z.object({
  sessionDir: z.string(),
  provider: z.string(),
  id: z.string(),
  thinking: z.string(),
});

/** A conversation that Pi has saved. */
interface SavedConversation {
  file: string;
  /** Refuses a started Pi that has no history from it, as when the file is empty or is another workspace's. */
  check(state: State): void;
}

/** Refuses a conversation that has no file, as Pi would create one under its id and say nothing. */
export async function findConversation(
  files: Files,
  resume: Conversation,
  sessionDir: string,
  fork: boolean,
): Promise<SavedConversation> {
  const names = await files.list(sessionDir);
  const own = names.filter((name) => name.slice(name.indexOf('_')) === `_${resume.nativeId}.jsonl`);
  const newest = own.sort().at(-1);
  if (newest === undefined) throw conversationLost(resume, sessionDir);
  return {
    file: join(sessionDir, newest),
    check({ sessionFile = '', messageCount }) {
      if (messageCount === 0 || !(fork || own.includes(basename(sessionFile))))
        throw conversationLost(resume, sessionDir);
    },
  };
}

function conversationLost({ nativeId, state }: Conversation, sessionDir: string): ReinsError {
  const savedIn = ResumeState.safeParse(state).data?.sessionDir ?? sessionDir;
  const next =
    savedIn === sessionDir
      ? 'Check the id and the workspace, or start a new session.'
      : `It was saved in ${savedIn}: open it with the HOME and the folders that it had then.`;
  return new ReinsError('resume_failed', `Pi has no conversation "${nativeId}" in ${sessionDir}. ${next}`);
}
