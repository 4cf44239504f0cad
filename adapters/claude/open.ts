import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type AgentHost, type Connection, type Conversation, ReinsError } from '../../machines/contract/index.js';
import { AnswerSchema } from '../shared/answer-schema.js';
import { ClaudeConnection, type Restart } from './connection.js';
import { copyTranscript, findTranscript, isOutputOf, transcriptsIn } from './conversation.js';
import { buildEnvironment, foldersOf } from './environment.js';
import type { ClaudeSettings } from './options.js';
import { preparePlugins } from './plugins.js';
import { type Setup, startClaude } from './start.js';

/** Left to itself, a resumed conversation takes the model of its last turn, which may have been that turn's alone. */
const ResumeState = z.object({ configFolder: z.string(), model: z.string() });

/** An older Claude Code says this on stderr, and gives its failure no reason. */
const LOST = /No conversation found with session ID/;

/** Begins, continues or branches a conversation. */
export async function openClaude(settings: ClaudeSettings, host: AgentHost): Promise<Connection> {
  const { resume, fork, files } = host;
  const folders = foldersOf(buildEnvironment(settings), settings);
  // Anything but an id would be searched for among the names of conversations.
  if (resume && !z.guid().safeParse(resume.nativeId).success) throw conversationLost(resume, folders.config);
  await host.keepConversation(transcriptsIn(files, folders.config));

  let nativeId = resume && !fork ? resume.nativeId : randomUUID();
  let hasHistory = resume !== undefined;
  let model = settings.model ?? ResumeState.safeParse(resume?.state).data?.model;
  const identify = (): void =>
    host.identify({ nativeId, state: { configFolder: folders.config, model, answerSchema: answers.current } });
  const answers = new AnswerSchema(resume, identify);
  const setup: Setup = {
    settings,
    plugins: await preparePlugins(settings, host),
    onNativeId(reported) {
      hasHistory = true;
      if (reported === nativeId) return;
      nativeId = reported;
      identify();
    },
  };

  const copy = resume && fork ? await branch(host, resume, nativeId, folders.config) : undefined;
  const first = await startClaude(setup, { nativeId, resume: hasHistory, model }, host).catch(
    async (error: unknown) => {
      if (copy) await files.remove(copy);
      const isLost =
        resume && error instanceof ReinsError && (error.code === 'resume_failed' || LOST.test(error.message));
      throw isLost ? conversationLost(resume, folders.config) : error;
    },
  );
  model = first.model;
  identify();
  const restart: Restart = (schema) => startClaude(setup, { nativeId, resume: hasHistory, model, schema }, host);
  const isSavedOutput = (path: string): boolean => isOutputOf(nativeId, path);
  return Object.assign(new ClaudeConnection(first, restart, answers, settings.background, host), { isSavedOutput });
}

/** Saves a conversation again under a new id, as far as the host asks. Gives the copy's path. */
export async function branch(
  { files, before }: AgentHost,
  source: Conversation,
  nativeId: string,
  configFolder: string,
): Promise<string> {
  const path = await findTranscript(files, configFolder, source.nativeId);
  if (!path) throw conversationLost(source, configFolder);
  return copyTranscript(files, path, nativeId, before);
}

function conversationLost({ nativeId, state }: Conversation, configFolder: string): ReinsError {
  const savedIn = ResumeState.safeParse(state).data?.configFolder ?? configFolder;
  const next =
    savedIn === configFolder
      ? 'Check the id, or start a new session.'
      : `It was saved in ${savedIn}: open it with the HOME or CLAUDE_CONFIG_DIR that it had then.`;
  return new ReinsError('resume_failed', `Claude Code has no conversation "${nativeId}" in ${configFolder}. ${next}`);
}
