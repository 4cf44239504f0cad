import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { ReinsError } from '../../machines/errors.js';
import { type Client, Refusal, route } from './client.js';
import { KEY_VARIABLE } from './environment.js';
import { dataOf } from './frames.js';
import { GATE } from './gate-plugin.js';
import { checkRelease } from './launch.js';
import { keyOf, type OpencodeSettings } from './options.js';

const POLL_MS = 100;

const Info = z.object({ version: z.string().optional() });
const Rule = z.object({ action: z.string(), resource: z.string(), effect: z.string() });
const Ref = z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() });
const Agents = dataOf(z.array(z.object({ id: z.string(), model: Ref.optional(), permissions: z.array(Rule) })));
const Plugins = dataOf(z.array(z.object({ id: z.string().optional(), state: z.object({ status: z.string() }) })));
const Integration = dataOf(z.object({ connections: z.array(z.object({ name: z.string().optional() })) }));
const Models = dataOf(z.array(Ref.extend({ cost: z.array(z.object({ input: z.number() })) })));
const NamedModel = z.object({ providerID: z.string(), model: z.string(), variant: z.string().optional() });
const Config = z.array(
  z.object({ info: z.object({ model: z.union([z.string(), NamedModel]).optional() }).optional() }),
);

/** One of opencode's own agents, as its settings define it. */
export type NativeAgent = z.output<typeof Agents>[number];

/** Checks a started server, without a model call: its release, our plugin and the key. Returns the session's agent. */
export async function checkServer(client: Client, settings: OpencodeSettings): Promise<NativeAgent> {
  const here = route`?location[directory]=${settings.cwd}`;
  checkRelease((await client.read(Info, 'GET', '/info')).version);
  const agents = await agentsOnceLoaded(client, here);
  const plugins = await client.read(Plugins, 'GET', `/plugin${here}`);
  if (!plugins.some(({ id, state }) => id === GATE && state.status === 'active')) {
    throw new ReinsError(
      'protocol',
      'opencode did not load the plugin that makes it ask. Check its log, and any "plugin.use" policy in its settings.',
    );
  }

  const provider = keyOf(settings)?.provider;
  const integration = provider && (await client.read(Integration, 'GET', route`/integration/${provider}` + here));
  if (integration && integration.connections[0]?.name !== KEY_VARIABLE) {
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

/**
 * The model of a session that names none: the one in opencode's settings, or else the newest of a provider that is set
 * up. opencode's own default can be a free hosted model, which would send the workspace where nobody chose to.
 */
export async function defaultModel(client: Client, agent: NativeAgent, cwd: string): Promise<string> {
  if (agent.model) return nameOf(agent.model);
  const here = route`?location[directory]=${cwd}`;
  const config = await client.read(Config, 'GET', `/config${here}`);
  const named = config.findLast(({ info }) => info?.model)?.info?.model;
  if (named) return typeof named === 'string' ? named : nameOf({ ...named, id: named.model });
  const models = await client.read(Models, 'GET', `/model${here}`);
  const model = models.find(({ providerID, cost }) => providerID !== 'opencode' || cost.some(({ input }) => input > 0));
  if (model) return nameOf(model);
  throw new ReinsError(
    'auth',
    'opencode is not logged in to any provider. Run `opencode auth login`, or pass "model" and auth: { apiKey }.',
  );
}

function nameOf({ providerID, id, variant }: z.output<typeof Ref>): string {
  return `${providerID}/${id}${variant ? `#${variant}` : ''}`;
}
