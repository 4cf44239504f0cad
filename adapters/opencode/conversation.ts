import { z } from 'zod';
import { type Conversation, ReinsError } from '../../machines/contract/index.js';
import { type Client, Refusal, route } from './client.js';
import { dataOf } from './frames.js';
import { GATE } from './gate-plugin.js';
import { HOST_TOOL_PREFIX, MARKER_TOOL } from './mcp-servers.js';
import type { OpencodeSettings } from './options.js';
import type { NativeAgent } from './server-checks.js';
import { messagesSince } from './stored-frames.js';

/** These act outside the workspace or the turn, or run code whose calls we would not see. */
const TOOLS_OFF = ['execute', 'browser', 'opencode_*', 'experimental_*'];

const Session = dataOf(
  z.object({ id: z.string(), agent: z.string().optional(), location: z.object({ directory: z.string() }) }),
);

/** A conversation in opencode's database. */
type Session = z.output<typeof Session>;

/** The conversation to continue or branch. The session's own follows it to a new folder. */
export async function findSession(
  client: Client,
  { nativeId: id, state }: Conversation,
  cwd: string,
): Promise<Session> {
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
  if (directory === cwd) return session;
  if (state === undefined)
    throw new ReinsError('resume_failed', `The conversation "${id}" works in ${directory}. Pass that as "cwd".`);
  await client.call('POST', `${path}/move`, { directory: cwd });
  await client.call('POST', `/experimental${path}/wait`);
  const moved = await client.read(Session, 'GET', path);
  if (moved.location.directory === cwd) return moved;
  throw new ReinsError('resume_failed', `opencode did not move the conversation "${id}" from ${directory} to ${cwd}.`);
}

/** Branches a conversation, or what it had `before` a time. One with no message has no branch, and a new one is the same. */
export async function forkSession(client: Client, { id }: Session, before?: string): Promise<Session | undefined> {
  const [first] = before ? await messagesSince(client, id, Number(before)) : [];
  return client.read(Session, 'POST', route`/session/${id}/fork`, { before: first?.id }).catch((error: unknown) => {
    if (error instanceof Refusal && error.message.includes('empty session')) return undefined;
    throw error;
  });
}

/** Gives a conversation, or else a new one, the session's agent and rules. Returns its id. */
export async function setUpSession(
  client: Client,
  session: Session | undefined,
  agent: NativeAgent,
  settings: OpencodeSettings,
): Promise<string> {
  const permissions = rulesFor(agent, settings);
  if (!session) {
    // Without a title, opencode calls the model to make one.
    const body = { title: 'Reins', agent: agent.id, location: { directory: settings.cwd }, permissions };
    return (await client.read(Session, 'POST', '/session', body)).id;
  }
  const path = route`/session/${session.id}`;
  await client.call('PATCH', path, { permissions });
  if (session.agent !== agent.id) await client.call('POST', `${path}/agent`, { agent: agent.id });
  return session.id;
}

/**
 * The session's rules, which its sub-agents inherit and of which the last match wins. They keep what the user denies,
 * and allow nothing, so that opencode would still ask if it lost our plugin.
 */
function rulesFor({ permissions }: NativeAgent, { skills, tools }: OpencodeSettings): object[] {
  const every = (action: string, effect: string): object => ({ action, resource: '*', effect });
  return [
    every('*', 'ask'),
    ...permissions.map((rule) => (rule.effect === 'deny' ? rule : { ...rule, effect: 'ask' })),
    every(GATE, 'ask'),
    ...[...TOOLS_OFF, 'skill', ...(tools.length > 0 ? [] : [HOST_TOOL_PREFIX + MARKER_TOOL.name])].map((action) =>
      every(action, 'deny'),
    ),
    ...skills.map(({ name }) => ({ action: 'skill', resource: name, effect: 'ask' })),
  ];
}
