import { ReinsError } from '../../machines/contract/index.js';
import type { PiSettings } from './options.js';

/** A model as a caller names it. */
export interface ModelName {
  provider?: string;
  id: string;
}

/** The models that Pi chooses by itself for the plans that are signed in to, and for Anthropic. */
export type PiModel =
  | 'anthropic/claude-opus-5-5'
  | 'github-copilot/gpt-6.1-sol'
  | 'google-ai-ultra/gemini-helium'
  | 'kimi-coding/kimi-for-coding'
  | 'meta/muse-spark-1.3'
  | 'openai/gpt-6.2-sol'
  | 'openai-codex/gpt-6.2-sol'
  | 'xai/grok-4.7';

/** Reads `provider/id` or a bare id. Under a `provider` option, a slash may be part of the id, as on OpenRouter. */
export function parseModel(model: string, provider: string | undefined): ModelName {
  const [first, ...rest] = model.split('/');
  const prefixed = rest.length > 0 && first === (provider ?? first);
  return prefixed ? { provider: first, id: rest.join('/') } : { provider, id: model };
}

/** A model in full, for messages. */
export function formatModel({ provider, id }: ModelName): string {
  return provider === undefined ? id : `${provider}/${id}`;
}

/** Whether two names are of one model. A service answers to an alias with its dated name, and may add or drop a vendor. */
export function isSameModel(one: ModelName, other: ModelName): boolean {
  const stem = ({ id }: ModelName): string => id.toLowerCase().replace(/^.*\/|:.*$|-(latest|\d{4}-?\d\d-?\d\d)$/g, '');
  return one.provider === other.provider && stem(one) === stem(other);
}

/** Refuses a session whose model Pi would have to guess where a wrong guess does harm. */
export function checkModelOptions({ model, auth, providerOptions: { provider } }: PiSettings): void {
  const refuse = (cause: string): ReinsError =>
    new ReinsError('invalid_options', `${cause}. Pass model: 'provider/id'; \`pi --list-models\` lists them.`);
  const name = model === undefined ? undefined : parseModel(model, provider);
  if (name && ![name.provider ?? name.id, name.id].every((part) => /^[^-]/.test(part))) {
    throw refuse(`"${model}" is not the name of a model`);
  }
  if (provider !== undefined && !name) throw refuse('providerOptions.provider needs a model');
  if (typeof auth === 'object' && name?.provider === undefined) {
    throw refuse('Pi speaks to many providers, and has to be told which one auth.apiKey is for');
  }
}
