import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { AgentHost, Connection, Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { loadInstructions } from '../instructions.js';
import { jsonLines } from '../json-lines.js';
import { checkVersion } from '../version.js';
import { HOOKS } from './approvals.js';
import { checkAccount, checkLoadedSettings, checkStateFiles } from './billing-guard.js';
import { ClaudeConnection } from './connection.js';
import { ControlChannel } from './control-channel.js';
import { buildEnvironment, foldersOf } from './environment.js';
import { Handshake, SettingsReport } from './frames.js';
import { CLAUDE_INSTRUCTIONS } from './instructions.js';
import { ASKING_MODE, buildArguments, CLAUDE_CODE } from './launch.js';
import type { ClaudeSettings } from './options.js';

/** Left to itself, a resumed conversation takes the model of its last turn, which may have been that turn's alone. */
const ResumeState = z.object({ configFolder: z.string(), model: z.string() });

/** Starts Claude Code and checks its handshake, all without a model call. */
export async function openClaude(settings: ClaudeSettings, host: AgentHost): Promise<Connection> {
  const env = buildEnvironment(settings);
  const folders = foldersOf(env, settings.cwd);
  const { resume } = host;
  // Anything but an id would be searched for among the names of conversations.
  if (resume && !z.guid().safeParse(resume.nativeId).success) throw conversationLost(resume, folders.config);
  await checkStateFiles(settings.auth, folders);
  const instructions = settings.trustWorkspace ? [] : await loadInstructions(settings.cwd, CLAUDE_INSTRUCTIONS);

  let nativeId = resume?.nativeId ?? randomUUID();
  let model = settings.model ?? ResumeState.safeParse(resume?.state).data?.model;
  const identify = (): void => host.identify({ nativeId, state: { configFolder: folders.config, model } });
  const channel = new ControlChannel(async (line) => (await spawned).write(line));
  const connection = new ClaudeConnection(channel, settings, folders.home, {
    emit: (event) => host.emit(event),
    onNativeId(reported) {
      if (reported === nativeId) return;
      nativeId = reported;
      identify();
    },
  });
  const spawned = host.spawn({
    command: settings.executable ?? 'claude',
    args: buildArguments({ ...settings, model }, nativeId, resume !== undefined),
    env,
    installHint: CLAUDE_CODE.install,
    onLine: jsonLines(
      (frame) => connection.receive(frame),
      (event) => host.emit(event),
    ),
  });
  const lost = (await spawned).ended.then((error) => connection.fail(error));

  try {
    const { applied } = await shakeHands(channel, settings, instructions);
    model ??= applied.model;
  } catch (error) {
    const failure = connection.startupFailure;
    throw resume && failure?.code === 'resume_failed' ? conversationLost(resume, folders.config) : (failure ?? error);
  }
  connection.startedOn(model);
  identify();
  void lost.then((error) => host.lost(error));
  return connection;
}

async function shakeHands(
  channel: ControlChannel,
  settings: ClaudeSettings,
  instructions: string[],
): Promise<SettingsReport> {
  const reply = await channel.request({
    subtype: 'initialize',
    hooks: HOOKS,
    appendSystemPrompt: [...instructions, settings.systemPrompt ?? ''].join('\n\n').trim() || undefined,
    // With a snapshot, a resumed conversation keeps its first system prompt and ignores this one.
    systemPromptSnapshot: false,
  });
  const handshake = Handshake.safeParse(reply).data;
  checkVersion(CLAUDE_CODE, handshake?.claude_code_version);
  const report = SettingsReport.safeParse(await channel.request({ subtype: 'get_settings' })).data;
  if (!report || handshake?.current_permission_mode !== ASKING_MODE) {
    const cause = `Claude Code did not confirm its settings and its "${ASKING_MODE}" permission mode, so it may not ask`;
    throw new ReinsError('protocol', `${cause}. Update it with \`claude update\`, and check any managed settings.`);
  }
  checkLoadedSettings(settings.auth, report);
  checkAccount(settings.auth, handshake.account);
  return report;
}

function conversationLost({ nativeId, state }: Conversation, configFolder: string): ReinsError {
  const savedIn = ResumeState.safeParse(state).data?.configFolder ?? configFolder;
  const next =
    savedIn === configFolder
      ? 'Check the id, or start a new session.'
      : `It was saved in ${savedIn}: open it with the HOME or CLAUDE_CONFIG_DIR that it had then.`;
  return new ReinsError('resume_failed', `Claude Code has no conversation "${nativeId}" in ${configFolder}. ${next}`);
}
