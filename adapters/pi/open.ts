import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type AgentHost, type Connection, type Conversation, ReinsError } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { AnswerSchema } from '../shared/answer-schema.js';
import { checkMcpFaults } from '../shared/failures.js';
import { jsonLines } from '../shared/json-lines.js';
import { lacking } from '../shared/missing-features.js';
import { Bridge } from './bridge.js';
import { RpcChannel } from './channel.js';
import { PiConnection } from './connection.js';
import { conversationsIn, findConversation, partOf, ResumeState } from './conversation.js';
import { ENTRY_ENV, writeEntry } from './entry.js';
import { buildEnvironment } from './environment.js';
import { notLoggedIn, startupFailure } from './failures.js';
import { State } from './frames.js';
import { writePromptFile } from './instructions.js';
import { buildArguments, type LaunchPlan, PI } from './launch.js';
import { mcpSetup, usesMcp } from './mcp-servers.js';
import { formatModel, parseModel } from './model-name.js';
import type { PiSettings } from './options.js';
import { SEARCH_TOOLS, switchedOff } from './owner-rules.js';
import { skillFiles } from './skills.js';
import { refuseMigration } from './workspace.js';

/** Holds a folder of long output for each session. */
const OUTPUT_FOLDER = 'reins-output';

/** Starts Pi and checks its conversation, its model and who would pay, all without a model call. */
export async function openPi(settings: PiSettings, host: AgentHost): Promise<Connection> {
  const { resume, fork, skillsFolder, files } = host;
  const { env, base, agentDir, sessionDir } = await buildEnvironment(files, settings);
  const { ephemeral, name } = settings.providerOptions;
  if (resume && ephemeral) {
    throw new ReinsError('resume_failed', 'Pi does not save an ephemeral conversation. Start a new session.');
  }
  const mcp = usesMcp(settings) ? mcpSetup(settings, agentDir) : undefined;
  if (!ephemeral) await host.keepConversation(conversationsIn(files, sessionDir));
  const saved = resume && (await findConversation(files, resume, { sessionDir, cwd: settings.cwd }, fork));
  await refuseMigration(files, settings);
  const nativeId = resume && !fork ? resume.nativeId : randomUUID();
  const outputs = join(ephemeral ? await host.tempDir() : agentDir, OUTPUT_FOLDER);
  const outputFolder = join(await files.realPath(outputs), `session-${encodeURIComponent(nativeId)}`);
  const { entryFile, setupFile, mainFile } = await writeEntry(
    { mcp, outputFolder, skillFiles: await skillFiles(files, settings.skills), compileCache: env.JITI_FS_CACHE },
    host,
  );
  const plan: LaunchPlan = {
    ...modelOf(settings, resume),
    nativeId,
    forkOf: fork && saved ? await partOf(saved.file, host) : undefined,
    promptFile: await writePromptFile(settings, agentDir, host),
    sessionDir,
    entryFile,
    mainFile,
    skillsFolder,
    toolsOff: settings.providerOptions.tools ? [] : await switchedOff(files, agentDir, settings.cwd),
  };

  const program = {
    command: settings.executable ?? PI.command,
    env: { ...env, ...ENTRY_ENV },
    installHint: PI.install,
  };
  const channel = new RpcChannel(async (line) => (await spawned).write(line));
  const bridge = new Bridge(channel);
  const connection = new PiConnection(channel, bridge, settings, base, host);
  const onLine = jsonLines((frame) => connection.receive(frame), host.emit);
  const spawned = host.spawn({ ...program, args: buildArguments(settings, plan), onLine });
  const { ended } = await spawned;
  void ended.then((error) => channel.fail(error));

  const state = await readState(channel).finally(() => files.remove(setupFile));
  checkTools(settings, plan, bridge.tools);
  saved?.check(state);
  checkModel(plan, state);
  const selection = { ...state.model, thinking: plan.thinking ?? state.thinkingLevel };
  const identify = (): void =>
    host.identify({ nativeId: state.sessionId, state: { sessionDir, ...selection, answerSchema: answers.current } });
  const answers = new AnswerSchema(resume, identify);
  const billing = await connection.startOn(selection, answers);
  host.endDiagnosis?.(billing, bridge.version);
  if (mcp)
    checkMcpFaults(
      Object.entries(await Promise.race([bridge.serverFaults, ended.then((error) => Promise.reject(error))])),
    );
  if (name) await channel.request({ type: 'set_session_name', name });
  identify();
  void ended.then((error) => host.lost(error));
  return Object.assign(connection, { isSavedOutput: (path: string) => isWithin(outputFolder, path) });
}

/** An older Pi takes `+grep` for the name of the only tool to offer, and says nothing. */
function checkTools({ providerOptions }: PiSettings, { toolsOff }: LaunchPlan, offered: string[] | undefined): void {
  const isDefault = !providerOptions.tools && providerOptions.excludeTools.length === 0;
  const added = isDefault ? SEARCH_TOOLS.filter((tool) => !toolsOff.includes(tool)) : [];
  if (offered?.length === 0 && added.length > 0) throw lacking(PI, 'the form --tools +NAME');
}

function modelOf(
  { model, providerOptions }: PiSettings,
  resume?: Conversation,
): Pick<LaunchPlan, 'model' | 'thinking'> {
  const named = model === undefined ? undefined : parseModel(model, providerOptions.provider);
  const saved = ResumeState.safeParse(resume?.state).data;
  const same = saved && (named?.id ?? saved.id) === saved.id && (named?.provider ?? saved.provider) === saved.provider;
  return {
    model: same ? saved : named,
    thinking: providerOptions.thinking ?? (same ? saved.thinking : undefined),
  };
}

/** Pi sends no greeting, so its first reply is the sign that it is ready. */
async function readState(channel: RpcChannel): Promise<State> {
  const reply = await channel.request({ type: 'get_state' }).catch((error) => Promise.reject(startupFailure(error)));
  const state = State.safeParse(reply).data;
  if (state) return state;
  throw new ReinsError('protocol', `Pi did not report its state in a form that Reins knows. Run: ${PI.install}`);
}

/** Pi matches a name loosely, so a slip or a retired model would silently become another. */
function checkModel({ model: wanted }: LaunchPlan, { model }: State): void {
  if (model.provider === 'unknown') throw notLoggedIn('Pi is not logged in to any provider');
  if (!wanted || (wanted.id === model.id && (wanted.provider ?? model.provider) === model.provider)) return;
  const cause = `Pi has no model "${formatModel(wanted)}", and would take "${formatModel(model)}" for it`;
  throw new ReinsError('model', `${cause}. Give the exact name; \`pi --list-models\` lists them.`);
}
