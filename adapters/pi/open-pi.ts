import { randomUUID } from 'node:crypto';
import type { AgentHost, Connection, Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { jsonLines } from '../json-lines.js';
import { checkVersion } from '../version.js';
import { PiConnection } from './connection.js';
import { findConversation, ResumeState } from './conversation.js';
import { buildEnvironment } from './environment.js';
import { notLoggedIn, startupFailure } from './failures.js';
import { State } from './frames.js';
import { buildArguments, type LaunchPlan, PI } from './launch.js';
import { formatModel, parseModel } from './model-name.js';
import type { PiSettings } from './options.js';
import { RpcChannel } from './rpc-channel.js';
import { refuseMigration, writePromptFile } from './workspace.js';

/** Starts Pi and checks its conversation, its model and who would pay, all without a model call. */
export async function openPi(settings: PiSettings, host: AgentHost): Promise<Connection> {
  const { env, place, sessionDir } = buildEnvironment(settings);
  const { resume } = host;
  const { ephemeral, name } = settings.providerOptions;
  if (resume && ephemeral) {
    throw new ReinsError('resume_failed', 'Pi does not save an ephemeral conversation. Start a new session.');
  }
  const checkResumed = resume && (await findConversation(resume, sessionDir));
  refuseMigration(settings);
  const plan = { ...planOf(settings, resume), sessionDir, promptFile: await writePromptFile(settings, host) };

  const program = { command: settings.executable ?? 'pi', env, installHint: PI.install };
  // The RPC mode does not tell its version. Asking takes as long as starting, so the two run side by side.
  let version = '';
  const probe = await host.spawn({ ...program, args: ['--version'], onLine: (line) => (version ||= line) });
  const channel = new RpcChannel(async (line) => (await spawned).write(line));
  const connection = new PiConnection(channel, settings, place, host);
  const onLine = jsonLines((frame) => connection.receive(frame), host.emit);
  const spawned = host.spawn({ ...program, args: buildArguments(settings, plan), onLine });
  const { ended } = await spawned;
  void ended.then((error) => channel.fail(error));
  await probe.ended;
  checkVersion(PI, version);

  const state = await readState(channel);
  checkResumed?.(state);
  checkModel(plan, state);
  const selection = { ...state.model, thinking: plan.thinking ?? state.thinkingLevel };
  await connection.startOn(selection);
  if (name) await channel.request({ type: 'set_session_name', name });
  host.identify({ nativeId: state.sessionId, state: { sessionDir, ...selection } });
  void ended.then((error) => host.lost(error));
  return connection;
}

function planOf({ model, providerOptions }: PiSettings, resume?: Conversation): Omit<LaunchPlan, 'sessionDir'> {
  const named = model === undefined ? undefined : parseModel(model, providerOptions.provider);
  const saved = ResumeState.safeParse(resume?.state).data;
  const same = saved && (named?.id ?? saved.id) === saved.id && (named?.provider ?? saved.provider) === saved.provider;
  return {
    nativeId: resume?.nativeId ?? randomUUID(),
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
