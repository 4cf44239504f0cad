import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import { type Client, Refusal, route } from './client.js';
import { dataOf } from './frames.js';
import { GATE } from './gate-plugin.js';
import { logIn } from './log-in.js';
import { Ref } from './models.js';
import { KEY_VARIABLE, keyOf, type OpencodeSettings } from './options.js';

const POLL_MS = 100;

const Rule = z.object({ action: z.string(), resource: z.string(), effect: z.string() });
const Agents = dataOf(z.array(z.object({ id: z.string(), model: Ref.optional(), permissions: z.array(Rule) })));
const Plugins = dataOf(z.array(z.object({ id: z.string().optional(), state: z.object({ status: z.string() }) })));
const Integration = dataOf(
  z.object({ connections: z.array(z.object({ id: z.string(), name: z.string() }).partial()) }),
);

/** One of opencode's own agents, as its settings define it. */
export type NativeAgent = z.output<typeof Agents>[number];

/** Checks a started server, without a model call: our plugin and the key. Returns the session's agent. */
export async function checkServer(client: Client, settings: OpencodeSettings): Promise<NativeAgent> {
  const here = route`?location[directory]=${settings.cwd}`;
  let agents = await loadFolder(client, here);

  const { provider, envelope } = keyOf(settings) ?? {};
  const ours = envelope ? await logIn(client, envelope, settings.cwd) : KEY_VARIABLE;
  if (envelope) {
    // A provider hears of a new login some time later, and until then would send it to its address for keys.
    await client.call('POST', '/location/reload');
    agents = await loadFolder(client, here);
  }
  const integration = provider && (await client.read(Integration, 'GET', route`/integration/${provider}` + here));
  const [used] = integration ? integration.connections : [];
  if (integration && (used?.id ?? used?.name) !== ours) {
    throw new ReinsError(
      'billing_route',
      `opencode would use its saved login for ${provider} in this conversation, and not the key in auth. ` +
        "Start a new session with the key, or pass auth: 'inherit'.",
    );
  }

  const wanted = settings.providerOptions.agent;
  const agent = agents.find(({ id }) => id === wanted);
  if (agent) return agent;
  const known = agents.map(({ id }) => id).join(', ');
  throw new ReinsError('invalid_options', `opencode has no agent "${wanted}". Set providerOptions.agent to: ${known}.`);
}

/** Refuses a folder that opencode has loaded without our plugin. Returns its agents. */
async function loadFolder(client: Client, here: string): Promise<NativeAgent[]> {
  const agents = await agentsOnceLoaded(client, here);
  const plugins = await client.read(Plugins, 'GET', `/plugin${here}`);
  // An older release answers before it has loaded any, its own included.
  if (plugins.length === 0) return delay(POLL_MS).then(() => loadFolder(client, here));
  if (!plugins.some(({ id, state }) => id === GATE && state.status === 'active')) {
    throw new ReinsError(
      'protocol',
      'opencode did not load the plugin that makes it ask. Check its log, and any "plugin.use" policy in its settings.',
    );
  }
  return agents;
}

/** This route waits for the folder's plugins to load, but only for some seconds. The start's own deadline ends this. */
async function agentsOnceLoaded(client: Client, here: string): Promise<NativeAgent[]> {
  for (;;) {
    try {
      return await client.read(Agents, 'GET', `/agent${here}`);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 503)) throw error;
      await delay(POLL_MS);
    }
  }
}
