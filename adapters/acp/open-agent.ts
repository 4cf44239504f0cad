import { z } from 'zod';
import type { AgentHost, AgentSettings, Connection, Program } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { jsonLines } from '../json-lines.js';
import type { JsonRpc } from '../json-rpc.js';
import { checkVersion } from '../version.js';
import { AcpConnection } from './connection.js';
import { refusedAs } from './failures.js';
import { Handshake, OpenedSession } from './frames.js';
import { ModelSwitch } from './models.js';
import type { Launch, Preset } from './preset.js';

const PROTOCOL_VERSION = 1;

/** Left to itself, a resumed conversation takes the agent's default model, or that of its last turn. */
const ResumeState = z.object({ model: z.string() });

/** Starts an agent and opens its session, all without a model call. It never calls `authenticate`, which logs in. */
export async function openAgent<Native>(
  preset: Preset<Native>,
  settings: AgentSettings<Native>,
  host: AgentHost,
): Promise<Connection> {
  const launch = await preset.prepare(settings, host);
  const { command, args, env, dialect, mode } = launch;
  const connection = new AcpConnection(async (line) => (await spawned).write(line), launch, settings.cwd, host);
  const { rpc } = connection;
  const receive = jsonLines(
    (frame) => rpc.receive(frame),
    (event) => host.emit(event),
  );
  const lose = (error: ReinsError): void => {
    host.lost(error);
    rpc.fail(error);
  };
  const onLine = (line: string): void => {
    const failure = dialect.failureIn?.(line);
    if (failure) lose(failure);
    else receive(line);
  };
  const spawned = host.spawn({ command, args, env, installHint: preset.program?.install, onLine });
  void (await spawned).ended.then(lose);

  const handshake = await shakeHands(rpc, launch, preset.program);
  const { sessionId, opened } = await openSession(rpc, launch, handshake, settings.cwd, host.resume?.nativeId);
  if (mode !== undefined) {
    await rpc
      .request('session/set_mode', { sessionId, modeId: mode })
      .catch(refusedAs(dialect, 'launch_failed', `enter its mode "${mode}"`, 'Check that it has that mode.'));
  }
  await launch.verify?.();
  const models = new ModelSwitch(rpc, sessionId, opened, dialect);
  const model = settings.model ?? ResumeState.safeParse(host.resume?.state).data?.model ?? models.current;
  await models.use(model);
  host.identify({ nativeId: sessionId, state: { model } });
  await connection.begin({ sessionId, models, model });
  return connection;
}

async function shakeHands(
  rpc: JsonRpc,
  { dialect, serveFiles = false }: Launch,
  program?: Program,
): Promise<Handshake> {
  const clientCapabilities = {
    ...(serveFiles && { fs: { readTextFile: true, writeTextFile: true } }),
    elicitation: { form: {} },
    // Without this, an agent writes its notices as if the model had said them.
    session: { notices: {} },
  };
  const reply = await rpc
    .request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities })
    .catch(refusedAs(dialect, 'protocol', 'start', 'Check that the command speaks ACP.'));
  const handshake = Handshake.safeParse(reply).data;
  if (program) checkVersion(program, handshake?.agentInfo?.version);
  if (handshake?.protocolVersion === PROTOCOL_VERSION) return handshake;
  const cause = `${dialect.label} does not speak version ${PROTOCOL_VERSION} of ACP`;
  throw new ReinsError('protocol', `${cause}. Check its command and its arguments.`);
}

async function openSession(
  rpc: JsonRpc,
  { dialect, sessionParams }: Launch,
  { agentCapabilities: offers }: Handshake,
  cwd: string,
  resumeId: string | undefined,
): Promise<{ sessionId: string; opened: OpenedSession }> {
  const params = { cwd, mcpServers: [], ...sessionParams };
  if (resumeId === undefined) {
    const reply = await rpc.request('session/new', params).catch(refusedAs(dialect, 'launch_failed', 'open a session'));
    const opened = OpenedSession.parse(reply);
    if (opened.sessionId) return { sessionId: opened.sessionId, opened };
    throw new ReinsError('protocol', `${dialect.label} gave its session no id. Check that the command speaks ACP.`);
  }
  // A load replays the whole history, and a resume does not.
  const method = offers?.sessionCapabilities?.resume ? 'session/resume' : offers?.loadSession && 'session/load';
  if (!method) {
    throw new ReinsError('resume_failed', `${dialect.label} cannot continue a conversation. Start a new session.`);
  }
  const next = 'Open it with the folder and the HOME that it had, or start a new session.';
  const reply = await rpc
    .request(method, { ...params, sessionId: resumeId })
    .catch(refusedAs(dialect, 'resume_failed', `continue the conversation "${resumeId}" in ${cwd}`, next));
  return { sessionId: resumeId, opened: OpenedSession.parse(reply) };
}
