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
    env: orAbsent(env),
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
  const secret = options.sealed === null ? {} : ((await sealer.unseal(info.id, options.sealed)) as object);
  return { ...options.plain, ...secret, agent: info.agent, id: info.id };
}
