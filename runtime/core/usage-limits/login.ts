import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import type { SessionConfig } from '../options/session-config.js';
import { isRemote } from '../options/workspace-options.js';

/** The variables that choose an account or a model service. */
const CHOOSES_ACCOUNT = /(^|_)(HOME|CONFIG_DIR|AGENT_DIR|BASE_URL|API_KEY|OAUTH_TOKEN|AUTH_TOKEN)$/;

/** A name that sessions have in common if they bill the same account. It is a hash, so it can be stored. */
export function loginOf({ adapter, options }: SessionConfig, turnModel?: string): string {
  const { auth, env = {}, copyLogin, storedAgent, executor, model = '' } = options;
  const isLocal = !(executor && isRemote(executor));
  const machine = isLocal ? hostname() : executor;
  // A stored agent's credential may be refreshed, and its home may hold a login.
  const isAgents = storedAgent && (storedAgent.lendsAuth || typeof auth === 'string');
  const account = isAgents ? storedAgent.id : typeof auth === 'string' ? [auth, machine, copyLogin] : auth;
  // Two programs of one user may each choose an account by a variable of their own.
  const inherited = !isAgents && typeof auth === 'string' && isLocal ? process.env : {};
  const variables = Object.entries({ ...inherited, ...env }).filter(([name]) => CHOOSES_ACCOUNT.test(name));
  // An agent of several providers takes `provider/model`.
  const provider = /^[^/]*(?=\/)/.exec(turnModel ?? model)?.[0];
  return createHash('sha256')
    .update(JSON.stringify([adapter.kind, account, variables.toSorted(), provider]))
    .digest('hex');
}
