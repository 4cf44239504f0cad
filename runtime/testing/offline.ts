import { ReinsError } from '../index.js';
import type { AgentProfile, OfflineSettings } from './agent-profile.js';
import { agentProfile } from './kinds/index.js';
import type { ScriptedModel } from './model/index.js';
import { writeFiles } from './write-files.js';

/** Where a real CLI runs when it runs offline. */
export interface OfflineSetup {
  /** The scripted model that the agent talks to. */
  model: Pick<ScriptedModel, 'url'> & Partial<Pick<ScriptedModel, 'answerFor'>>;
  /** An existing throwaway folder. It is the agent's home and holds its settings and temporary files. */
  home: string;
  /** Defaults to the agent's usual command, found on the host's `PATH`. */
  executable?: string | undefined;
  /** Runs under the default `auth`, on a made-up plan login in place of a key. It needs `openssl`. */
  login?: boolean | undefined;
  /** For a kind of your own. */
  profile?: AgentProfile | undefined;
}

/** Session options, to spread into `startSession` or `run`. */
export interface OfflineOptions extends OfflineSettings {
  /** The kind of agent. */
  agent: string;
  /** Keeps your environment from the agent. */
  inheritEnv: false;
  /** The CLI, if the setup named one. */
  executable?: string;
}

/**
 * Session options that run a real CLI on a scripted model with a made-up key or login. Of the host's environment it gets
 * only `PATH`. Whatever honours the proxy variables is refused and listed in the model's `outsideAttempts`.
 */
export function offlineOptions(kind: string, setup: OfflineSetup): OfflineOptions {
  const { model, home, executable, profile = agentProfile(kind) } = setup;
  const own = setup.login ? logIn(kind, profile, setup) : profile.offline(model.url, home);
  const proxy = { HTTP_PROXY: model.url, HTTPS_PROXY: model.url, NO_PROXY: '127.0.0.1,localhost' };
  const lowerCaseProxy = Object.fromEntries(Object.entries(proxy).map(([name, value]) => [name.toLowerCase(), value]));
  return {
    ...own,
    agent: kind,
    inheritEnv: false,
    env: { PATH: process.env.PATH ?? '', HOME: home, TMPDIR: home, ...proxy, ...lowerCaseProxy, ...own.env },
    ...(executable !== undefined && { executable }),
  };
}

/** No address is replaced: the CLI calls its vendor through the proxy, and trusts the authority that the proxy uses. */
function logIn(kind: string, { login }: AgentProfile, { model, home }: OfflineSetup): OfflineSettings {
  if (!login) throw new ReinsError('unsupported', `The profile of "${kind}" has no made-up login. Remove \`login\`.`);
  if (!model.answerFor)
    throw new ReinsError('invalid_options', '`login` needs the whole scripted model, not only its url.');
  const [authority = ''] = writeFiles(home, { 'authority.pem': model.answerFor(login.hosts, login.routes) });
  const own = login.save(home);
  return { ...own, env: { NODE_EXTRA_CA_CERTS: authority, SSL_CERT_FILE: authority, ...own.env } };
}
