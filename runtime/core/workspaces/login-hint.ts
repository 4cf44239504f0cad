import { quote } from '../../../adapters/executors/shell-words.js';
import { type AgentSettings, ReinsError } from '../../../machines/contract/index.js';
import type { SessionConfig } from '../options/session-config.js';
import { needsOwnHome } from './chosen-home.js';

/** An agent that finds no login says to log in as usual. That does not help in a home of its own, so this says what does. */
export function withLoginHint(error: unknown, config: SessionConfig, { env }: AgentSettings): unknown {
  const seeksLogin = error instanceof ReinsError && error.code === 'auth' && typeof config.options.auth === 'string';
  const advice = seeksLogin && env.HOME && adviceFor(config, env.HOME);
  return advice ? new ReinsError('auth', `${error.message} ${advice}`, { ...error.toJSON(), cause: error }) : error;
}

function adviceFor({ adapter, options }: SessionConfig, home: string): string | undefined {
  const login = adapter.home?.login;
  if (options.copyLogin) return undefined;
  if (needsOwnHome(options))
    return `The session has a home of its own, without your login. Give it a key${login ? ', or set "copyLogin"' : ''}.`;
  if (!options.storedAgent) return undefined;
  const step = login ? `run: HOME=${quote(home)} ${login.command}` : `set HOME=${quote(home)}`;
  return `This agent has a home of its own, without your login. To log in there, ${step}`;
}
