import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Preparation, Report } from './messages.js';
import type { Context, Model, ModelRegistry, Pi } from './pi-api.js';

const CREDENTIAL_HEADER = /authorization|api-?key/i;

/** Every model that was in use. Pi starts on an id that its catalogue lacks, but could not find it again. */
const used = new Map<string, Model>();

/** Makes the function that switches to a model. If that is `pinned`, a switch by any other extension is undone. */
export function modelSelector(pi: Pi): (context: Context, preparation: Preparation) => Promise<Report> {
  let pinned: { model: Model; thinking: string } | undefined;
  pi.on('model_select', async ({ model }, { ui }) => {
    if (!pinned || model === pinned.model) return;
    await pi.setModel(pinned.model);
    pi.setThinkingLevel(pinned.thinking);
    ui.notify(
      `An extension's switch to ${model.provider}/${model.id} was undone, as auth does not cover it.`,
      'warning',
    );
  });
  return async (context, preparation) => {
    pinned = undefined;
    const report = await selectModel(pi, context, preparation);
    if (preparation.pinned) pinned = { model: context.model, thinking: preparation.thinking };
    return report;
  };
}

/** Switches to a model and reports its route. It calls no model and saves no key. */
async function selectModel(pi: Pi, context: Context, selection: Preparation): Promise<Report> {
  const { provider, id, thinking, apiKey } = selection;
  const { modelRegistry: registry, model: current } = context;
  used.set(`${current.provider}/${current.id}`, current);
  const model = used.get(`${provider}/${id}`) ?? registry.find(provider, id);
  if (!model) return { refused: 'model', reason: 'it is not in the catalogue (`pi --list-models`)' };

  if (apiKey !== undefined && !usesCallersKey(registry, provider)) {
    await registry.runtime.setRuntimeApiKey(provider, apiKey);
  }
  if (model !== current && !(await pi.setModel(model))) return { refused: 'auth', reason: 'it is not logged in' };
  // A switch takes the level from the user's settings.
  pi.setThinkingLevel(thinking);
  return reportRoute(registry, context.model, apiKey);
}

/** Resolves the credential as a model call would, so a login that has changed since the start shows. */
async function reportRoute(registry: ModelRegistry, model: Model, apiKey: string | undefined): Promise<Report> {
  const { provider, baseUrl } = model;
  const request = await registry.getApiKeyAndHeaders(model);
  if (!request.ok) return { refused: 'auth', reason: request.error };
  const auth = await registry.getProviderAuth(provider);
  if (!auth) return { refused: 'auth', reason: 'it is not logged in' };

  const oauth = auth.source === 'OAuth';
  const token = apiKey ?? request.apiKey ?? (oauth ? await savedToken(provider) : undefined);
  const foreignHeaders = Object.entries(request.headers ?? {})
    .filter(([name, value]) => CREDENTIAL_HEADER.test(name) && value && !(token && value.includes(token)))
    .map(([name]) => name);
  const credential = oauth ? 'oauth' : usesCallersKey(registry, provider) ? 'caller' : 'other';
  const redefined = registry.getRegisteredProviderIds().includes(provider);
  return { route: { baseUrl, credential, foreignHeaders, redefined }, takesImages: model.input.includes('image') };
}

function usesCallersKey(registry: ModelRegistry, provider: string): boolean {
  return registry.getProviderAuthStatus(provider).source === 'runtime';
}

/** Some logins are sent as a header alone, which only the saved token tells from a configured one. */
async function savedToken(provider: string): Promise<string | undefined> {
  const text = await readFile(join(process.env.PI_CODING_AGENT_DIR ?? '', 'auth.json'), 'utf8');
  return JSON.parse(text.trim())[provider]?.access;
}
