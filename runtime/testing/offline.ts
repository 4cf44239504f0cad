import type { AgentProfile, OfflineSettings } from './agent-profile.js';
import { agentProfile } from './kinds/index.js';
import type { ScriptedModel } from './model/index.js';

/** Where a real CLI runs when it runs offline. */
export interface OfflineSetup {
  model: Pick<ScriptedModel, 'url'>;
  /** An existing throwaway folder. It is the agent's home and holds its settings and temporary files. */
  home: string;
  /** Defaults to the agent's usual command, found on the host's `PATH`. */
  executable?: string | undefined;
  /** For a kind of your own. */
  profile?: AgentProfile | undefined;
}

/** Session options, to spread into `startSession` or `run`. */
export interface OfflineOptions extends OfflineSettings {
  agent: string;
  inheritEnv: false;
  executable?: string;
}

/**
 * Session options that run a real CLI on a scripted model with a made-up key. Of the host's environment it gets only
 * `PATH`. Whatever honours the proxy variables is refused and listed in the model's `outsideAttempts`.
 */
export function offlineOptions(kind: string, { model, home, executable, profile }: OfflineSetup): OfflineOptions {
  const own = (profile ?? agentProfile(kind)).offline(model.url, home);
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
