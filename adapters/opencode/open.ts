import { z } from 'zod';
import type { AgentHost, Billing, Connection } from '../../machines/contract/index.js';
import type { Client } from './client.js';
import { OpencodeConnection } from './connection.js';
import { findSession, forkSession, setUpSession } from './conversation.js';
import { prepareEnvironment } from './environment.js';
import { followEvents } from './event-stream.js';
import { startServer } from './launch.js';
import { connectServers, HOST_TOOL_PREFIX } from './mcp-servers.js';
import { defaultModel } from './models.js';
import { type Key, keyOf, type OpencodeSettings } from './options.js';
import { SavedOutput } from './saved-output.js';
import { checkServer } from './server-checks.js';
import { transferOf } from './transfer.js';

/**
 * A saved login outranks every other key, and lives in one database with the conversations. So a conversation that
 * starts with a key goes to this second one in opencode's data folder, which has no logins.
 */
const KEYED_DATABASE = 'reins.db';

/** Left to itself, a resumed conversation takes the model of its last turn, which may have been that turn's alone. */
const ResumeState = z.object({ keyed: z.boolean(), model: z.string(), output: z.array(z.string()).catch([]) });

/** Starts a private opencode server and opens the conversation on it, all without a model call. */
export async function openOpencode(settings: OpencodeSettings, host: AgentHost): Promise<Connection> {
  const { cwd } = settings;
  const stored = ResumeState.safeParse(host.resume?.state).data;
  const keyed = stored?.keyed ?? keyOf(settings) !== undefined;
  const env = await prepareEnvironment(settings, host);
  const client = await startServer(settings, { ...env, ...(keyed && { OPENCODE_DB: KEYED_DATABASE }) }, host);

  const agent = await checkServer(client, settings);
  const { HOME, XDG_DATA_HOME, OPENCODE_DB } = {
    HOME: settings.home,
    ...settings.inheritedEnv,
    ...settings.env,
  } as NodeJS.ProcessEnv;
  await host.keepConversation(transferOf(client, cwd, JSON.stringify([XDG_DATA_HOME || HOME, keyed || OPENCODE_DB])));
  const found = host.resume && (await findSession(client, host.resume, cwd));
  const key = keyOf(settings);
  const model = settings.model ?? stored?.model ?? (await defaultModel(client, agent, cwd, key?.provider));
  host.endDiagnosis?.(billingOf(key));
  let connection: OpencodeConnection | undefined;
  // Before the conversation is made, so that a broken server leaves none behind.
  await connectServers(client, settings, {
    ...host,
    callTool: (call) => host.callTool({ ...call, ...connection?.claim(call) }),
  });

  const source = found && host.fork ? await forkSession(client, found, host.before) : found;
  const sessionID = await setUpSession(client, source, agent, settings);
  const identify = (output: string[]): void => host.identify({ nativeId: sessionID, state: { keyed, model, output } });
  const earlier = (!host.fork && stored?.output) || [];
  identify(earlier);

  const hostTools = new Map(settings.tools.map(({ name }) => [HOST_TOOL_PREFIX + name, name]));
  connection = new OpencodeConnection(
    client,
    { sessionID, cwd, model, hostTools },
    new SavedOutput(host.files, earlier, identify),
    settings,
    host,
  );
  await listen(client, connection, settings, host);
  return connection;
}

/** opencode does not say which of its own credentials a model would use, nor how a login is billed. */
function billingOf(key: Key | undefined): Billing {
  if (!key) return { route: 'unknown' };
  const isLogin = key.envelope?.value.type === 'oauth';
  return { route: isLogin ? 'unknown' : 'api', source: `${isLogin ? 'a login' : 'a key'} for ${key.provider}` };
}

/** Resolves once the event stream is live. */
async function listen(
  client: Client,
  connection: OpencodeConnection,
  settings: OpencodeSettings,
  host: AgentHost,
): Promise<void> {
  await new Promise<void>((resolve) => {
    const listener = {
      connected: () => connection.catchUp().then(resolve),
      receive: connection.receive.bind(connection),
    };
    const broken = followEvents(client, listener, settings.timeouts.command, host.signal).catch((error) => error);
    void Promise.race([client.ended, broken]).then((error) => host.lost(error));
  });
}
