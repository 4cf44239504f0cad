import type { Sealer } from '../../store/sealer.js';
import type { StoredOptions, StoredSession } from '../../store/store.js';
import { defined } from './parse.js';
import type { SessionOptions } from './session-options.js';

/** Splits options for the store. Whatever may hold a secret is sealed, and functions are left out. */
export async function packOptions(sessionId: string, options: SessionOptions, sealer: Sealer): Promise<StoredOptions> {
  const { id: _id, signal: _signal, onRequest: _onRequest, auth, env, mcpServers, providerOptions, ...plain } = options;
  const orAbsent = (value: object = {}): object | undefined => (Object.keys(value).length > 0 ? value : undefined);
  const secret = defined({
    auth: typeof auth === 'object' ? auth : undefined,
    // JSON has no `undefined`, which unsets a variable.
    env: orAbsent(mapValues(env, (value) => value ?? null)),
    mcpServers: orAbsent(mcpServers),
    providerOptions: orAbsent(providerOptions),
  });
  return {
    plain: { ...plain, ...(typeof auth === 'string' && { auth }) },
    sealed: orAbsent(secret) ? await sealer.seal(sessionId, secret) : null,
  };
}

/** The options that a stored session last ran with. */
export async function unpackOptions({ info, options }: StoredSession, sealer: Sealer): Promise<SessionOptions> {
  const secret = (
    options.sealed === null ? {} : await sealer.unseal(info.id, options.sealed)
  ) as Partial<SessionOptions>;
  const env = mapValues(secret.env, (value) => value ?? undefined);
  return { ...options.plain, ...secret, env, agent: info.agent, id: info.id };
}

function mapValues<To>(env: NodeJS.ProcessEnv | undefined, map: (value: string | undefined) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(env ?? {}).map(([name, value]) => [name, map(value)]));
}
