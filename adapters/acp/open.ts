import { z } from 'zod';
import {
  type AgentHost,
  type AgentSettings,
  type Connection,
  HOST_TOOL_SERVER,
  ReinsError,
} from '../../machines/contract/index.js';
import { jsonLines } from '../shared/json-lines.js';
import type { JsonRpc } from '../shared/json-rpc.js';
import { proxyExemptions } from '../shared/proxy.js';
import { serveTools } from '../shared/tool-server.js';
import { AcpConnection } from './connection.js';
import { refusedAs } from './failures.js';
import { Handshake, OpenedSession } from './frames.js';
import { checkServers } from './mcp-check.js';
import { type Servers, serverParams } from './mcp-servers.js';
import { ModelSwitch } from './models.js';
import type { Launch, Preset } from './preset.js';

const PROTOCOL_VERSION = 1;

/** Left to itself, a resumed conversation takes the agent's default model, or that of its last turn. */
const ResumeState = z.object({ model: z.string() });

/** Starts an agent and opens its session, all without a model call. */
export async function openAgent<Native>(
  preset: Preset<Native>,
  settings: AgentSettings<Native>,
  host: AgentHost,
): Promise<Connection> {
  const toolHost: AgentHost = { ...host, callTool: (call) => connection.callTool(call) };
  const servers = preset.connectsServers ? {} : await serversOf(settings, toolHost);
  const launch = await preset.prepare(settings, host, servers);
  const { command, args, dialect, mode, holdInput, killWithHost } = launch;
  const env = { ...launch.env, ...proxyExemptions(launch.env, servers) };
  const connection: AcpConnection = new AcpConnection(
    async (line) => (await spawned).write(line),
    launch,
    settings,
    host,
  );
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
  const spawned = host.spawn({
    command,
    args,
    env,
    holdInput,
    killWithHost,
    installHint: preset.program?.install,
    onLine,
  });
  const { ended } = await spawned;
  // Until the handshake, the end of the process fails that alone, so that its cause can be looked for.
  let onEnd = (error: ReinsError): void => rpc.fail(error);
  void ended.then((error) => onEnd(error));
  const shaking = shakeHands(rpc, launch).then(
    (handshake) => {
      onEnd = lose;
      return handshake;
    },
    async (error: ReinsError) => Promise.reject((error.code === 'crashed' && (await launch.findLack?.())) || error),
  );

  const [handshake] = await Promise.all([
    shaking,
    preset.connectsServers || checkServers(settings, launch.serverEnv ?? env, host),
  ]);
  launch.sideChannel?.checkLink();
  if (launch.login) await rpc.request('authenticate', launch.login).catch(refusedAs(dialect, 'auth', 'take the key'));
  // The protocol tells of a login only by opening a session. A preset that knows more has ended the diagnosis already.
  host.endDiagnosis?.({ route: 'unknown' }, handshake.agentInfo?.version);
  const { sessionId, opened } = await openSession(rpc, launch, handshake, settings.cwd, host);
  if (mode !== undefined) {
    await rpc
      .request('session/set_mode', { sessionId, modeId: mode })
      .catch(refusedAs(dialect, 'launch_failed', `enter its mode "${mode}"`, 'Check that it has that mode.'));
  }
  await launch.verify?.();
  const models = new ModelSwitch(rpc, sessionId, opened, dialect);
  const model = settings.model ?? ResumeState.safeParse(host.resume?.state).data?.model ?? models.current;
  await models.use(model);
  host.identify({ nativeId: sessionId, state: { ...launch.state, model } });
  const takesImages = handshake.agentCapabilities?.promptCapabilities?.image === true;
  connection.resumeMethod = resumeMethodOf(handshake);
  await connection.begin({ sessionId, models, model, takesImages });
  return connection;
}

async function serversOf(
  { mcpServers, tools }: AgentSettings,
  host: Parameters<typeof serveTools>[1],
): Promise<Servers> {
  return tools.length > 0 ? { ...mcpServers, [HOST_TOOL_SERVER]: await serveTools(tools, host) } : mcpServers;
}

async function shakeHands(rpc: JsonRpc, { dialect, serveFiles = false }: Launch): Promise<Handshake> {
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
  if (handshake?.protocolVersion === PROTOCOL_VERSION) return handshake;
  const cause = `${dialect.label} does not speak version ${PROTOCOL_VERSION} of ACP`;
  throw new ReinsError('protocol', `${cause}. Check its command and its arguments.`);
}

async function openSession(
  rpc: JsonRpc,
  { dialect, sessionParams, plainerParams, servers = {}, branch }: Launch,
  handshake: Handshake,
  cwd: string,
  { resume, fork }: AgentHost,
): Promise<{ sessionId: string; opened: OpenedSession }> {
  const params = { cwd, mcpServers: serverParams(servers, handshake, dialect.label), ...sessionParams };
  const named = (reply: unknown, known?: string): { sessionId: string; opened: OpenedSession } => {
    const opened = OpenedSession.parse(reply);
    const sessionId = known ?? opened.sessionId;
    if (sessionId) return { sessionId, opened };
    throw new ReinsError('protocol', `${dialect.label} gave its session no id. Check that the command speaks ACP.`);
  };
  if (!resume)
    return named(await rpc.request('session/new', params).catch(refusedAs(dialect, 'launch_failed', 'open a session')));

  const forks = fork && branch === undefined;
  const sessionId = branch ?? resume.nativeId;
  const doing = `${fork ? 'branch' : 'continue'} the conversation "${resume.nativeId}" in ${cwd}`;
  const next = 'Open it with the folder and the HOME that it had, or start a new session.';
  const method = methodOf(handshake, forks, dialect.label);
  const ask = (more?: object): Promise<unknown> =>
    rpc.request(method, { ...params, ...more, sessionId }).catch(refusedAs(dialect, 'resume_failed', doing, next));
  const reply = await ask().catch((refusal: ReinsError) => {
    const plainer = plainerParams?.(refusal);
    return plainer ? ask(plainer) : Promise.reject(refusal);
  });
  return named(reply, forks ? undefined : sessionId);
}

function methodOf(handshake: Handshake, forks: boolean, label: string): string {
  if (forks && handshake.agentCapabilities?.sessionCapabilities?.fork) return 'session/fork';
  if (forks) throw new ReinsError('unsupported', `${label} cannot branch a conversation. Continue it, or start anew.`);
  const method = resumeMethodOf(handshake);
  if (method) return method;
  throw new ReinsError('resume_failed', `${label} cannot continue a conversation. Start a new session.`);
}

/** A load replays the whole history, and a resume does not. */
function resumeMethodOf({ agentCapabilities: offers }: Handshake): string | undefined {
  if (offers?.sessionCapabilities?.resume) return 'session/resume';
  return offers?.loadSession ? 'session/load' : undefined;
}
