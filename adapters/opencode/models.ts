import { z } from 'zod';
import { type ModelInfo, ReinsError } from '../../machines/contract/index.js';
import { type Client, route } from './client.js';
import { dataOf } from './frames.js';
import type { ModelRef } from './options.js';

/** A model in an answer of the server. */
export const Ref = z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() });
const Models = dataOf(
  z.array(Ref.extend({ name: z.string().optional(), cost: z.array(z.object({ input: z.number() })) })),
);
const NamedModel = z.object({ providerID: z.string(), model: z.string(), variant: z.string().optional() });
const Config = z.array(
  z.object({ info: z.object({ model: z.union([z.string(), NamedModel]).optional() }).optional() }),
);

/** The models of the providers that are set up, or of the one that a key is for. */
export async function listModels(client: Client, cwd: string, onlyProvider?: string): Promise<ModelInfo[]> {
  const models = await client.read(Models, 'GET', route`/model?location[directory]=${cwd}`);
  return models
    .filter(({ providerID }) => providerID === (onlyProvider ?? providerID))
    .map((model) => ({ id: nameOf(model), label: model.name }));
}

/**
 * The model of a session that names none: the one in opencode's settings, or else the newest of a provider that is set
 * up. opencode's own default can be a free hosted model, which would send the workspace where nobody chose to.
 */
export async function defaultModel(
  client: Client,
  agent: { model?: ModelRef },
  cwd: string,
  onlyProvider?: string,
): Promise<string> {
  const fits = (name: string): boolean => onlyProvider === undefined || name.startsWith(`${onlyProvider}/`);
  if (agent.model && fits(nameOf(agent.model))) return nameOf(agent.model);
  const here = route`?location[directory]=${cwd}`;
  const config = await client.read(Config, 'GET', `/config${here}`);
  const named = config.findLast(({ info }) => info?.model)?.info?.model;
  const set = typeof named === 'object' ? nameOf({ ...named, id: named.model }) : named;
  if (set && fits(set)) return set;
  const models = await client.read(Models, 'GET', `/model${here}`);
  const model = models
    .filter((one) => fits(nameOf(one)))
    .find(({ providerID, cost }) => providerID !== 'opencode' || cost.some(({ input }) => input > 0));
  if (model) return nameOf(model);
  if (onlyProvider) throw new ReinsError('model', `opencode lists no model of ${onlyProvider}. Name one in "model".`);
  throw new ReinsError(
    'auth',
    'opencode is not logged in to any provider. Run `opencode auth login`, or pass "model" and auth: { apiKey }.',
  );
}

function nameOf({ providerID, id, variant }: ModelRef): string {
  return `${providerID}/${id}${variant ? `#${variant}` : ''}`;
}
