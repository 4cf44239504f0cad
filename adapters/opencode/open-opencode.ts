import { z } from 'zod';
import type { AgentHost, Connection } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { type Client, Refusal, route } from './client.js';
import { OpencodeConnection } from './connection.js';
import { prepareEnvironment } from './environment.js';
import { followEvents } from './event-stream.js';
import { dataOf } from './frames.js';
import { GATE } from './gate-plugin.js';
import { startServer } from './launch.js';
import { keyOf, type OpencodeSettings } from './options.js';
import { checkServer, defaultModel, type NativeAgent } from './server-checks.js';

/**
 * A saved login outranks every other key, and lives in one database with the conversations. So a conversation that
 * starts with a key goes to this second one in opencode's data folder, which has no logins.
 */
const KEYED_DATABASE = 'reins.db';

/** These act outside the workspace or the turn, or run code whose calls we would not see. */
const TOOLS_OFF = ['execute', 'browser', 'skill', 'opencode_*', 'experimental_*'];

/** Left to itself, a resumed conversation takes the model of its last turn, which may have been that turn's alone. */
const ResumeState = z.object({ keyed: z.boolean(), model: z.string() });

const Session = dataOf(
  z.object({ id: z.string(), agent: z.string().optional(), location: z.object({ directory: z.string() }) }),
);

/** Starts a private opencode server and opens the conversation on it, all without a model call. */
export async function openOpencode(settings: OpencodeSettings, host: AgentHost): Promise<Connection> {
  const { cwd } = settings;
  const stored = ResumeState.safeParse(host.resume?.state).data;
  const keyed = stored?.keyed ?? keyOf(settings) !== undefined;
  const env = await prepareEnvironment(settings, await host.tempDir());
  const client = await startServer(settings, { ...env, ...(keyed && { OPENCODE_DB: KEYED_DATABASE }) }, host);

  const agent = await checkServer(client, settings);
  const resumed = host.resume && (await resumeSession(client, host.resume.nativeId, agent, cwd));
  const model = settings.model ?? stored?.model ?? (await defaultModel(client, agent, cwd));
  const sessionID = resumed ?? (await createSession(client, agent, cwd));
  host.identify({ nativeId: sessionID, state: { keyed, model } });

  const connection = new OpencodeConnection(client, { sessionID, cwd, model }, host);
  await new Promise<void>((resolve) => {
    const listener = {
      connected: () => connection.catchUp().then(resolve),
      receive: connection.receive.bind(connection),
    };
    const broken = followEvents(client, listener, settings.timeouts.command, host.signal).catch((error) => error);
    void Promise.race([client.ended, broken]).then((error) => host.lost(error));
  });
  return connection;
}

async function createSession(client: Client, agent: NativeAgent, directory: string): Promise<string> {
  // Without a title, opencode calls the model to make one.
  const body = { title: 'Reins', agent: agent.id, location: { directory }, permissions: rulesFor(agent) };
  return (await client.read(Session, 'POST', '/session', body)).id;
}

async function resumeSession(client: Client, id: string, agent: NativeAgent, cwd: string): Promise<string> {
  const path = route`/session/${id}`;
  const session = await client.read(Session, 'GET', path).catch((error: unknown) => {
    if (!(error instanceof Refusal && error.status < 500)) throw error;
  });
  if (!session) {
    throw new ReinsError(
      'resume_failed',
      `opencode has no conversation "${id}". Check the id, and open it with the HOME or XDG_DATA_HOME that it had. ` +
        'Conversations that began with a key in auth are kept apart from the others.',
    );
  }
  const { directory } = session.location;
  if (directory !== cwd) {
    throw new ReinsError('resume_failed', `The conversation "${id}" works in ${directory}. Pass that as "cwd".`);
  }
  await client.call('PATCH', path, { permissions: rulesFor(agent) });
  if (session.agent !== agent.id) await client.call('POST', `${path}/agent`, { agent: agent.id });
  return id;
}

/**
 * The session's rules, which its sub-agents inherit and of which the last match wins. They keep what the user denies,
 * and allow nothing, so that opencode would still ask if it lost our plugin.
 */
function rulesFor({ permissions }: NativeAgent): object[] {
  const every = (action: string, effect: string): object => ({ action, resource: '*', effect });
  return [
    every('*', 'ask'),
    ...permissions.map((rule) => (rule.effect === 'deny' ? rule : { ...rule, effect: 'ask' })),
    every(GATE, 'ask'),
    ...TOOLS_OFF.map((action) => every(action, 'deny')),
  ];
}
