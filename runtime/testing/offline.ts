import { ReinsError } from '../index.js';
import type { ScriptedModel } from './model/index.js';

/** Where a real CLI runs when it runs offline. */
export interface OfflineSetup {
  model: Pick<ScriptedModel, 'url'>;
  /** An existing throwaway folder. It is the agent's home and holds its temporary files. */
  home: string;
  /** Defaults to the agent's usual command, found on the host's `PATH`. */
  executable?: string;
}

/** Session options, to spread into `startSession` or `run`. */
export interface OfflineOptions {
  agent: string;
  auth: { apiKey: string };
  inheritEnv: false;
  env: Record<string, string>;
  executable?: string;
}

/** For each kind, what points its CLI at the scripted model and stops its other traffic. */
const KINDS = new Map<string, (url: string) => Pick<OfflineOptions, 'auth' | 'env'>>([
  [
    'claude',
    (url) => ({
      auth: { apiKey: 'sk-ant-made-up-for-the-scripted-model' },
      env: { ANTHROPIC_BASE_URL: url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    }),
  ],
]);

/**
 * Session options that run a real CLI on a scripted model with a made-up key. Of the host's environment it gets only
 * `PATH`. Whatever honours the proxy variables is refused and listed in the model's `outsideAttempts`.
 */
export function offlineOptions(kind: string, { model, home, executable }: OfflineSetup): OfflineOptions {
  const own = KINDS.get(kind)?.(model.url);
  if (!own) {
    throw new ReinsError(
      'unknown_agent',
      `"${kind}" has no offline setup. Use one of: ${[...KINDS.keys()].join(', ')}.`,
    );
  }
  const proxy = { HTTP_PROXY: model.url, HTTPS_PROXY: model.url, NO_PROXY: '127.0.0.1,localhost' };
  const lowerCaseProxy = Object.fromEntries(Object.entries(proxy).map(([name, value]) => [name.toLowerCase(), value]));
  return {
    agent: kind,
    auth: own.auth,
    inheritEnv: false,
    env: { PATH: process.env.PATH ?? '', HOME: home, TMPDIR: home, ...proxy, ...lowerCaseProxy, ...own.env },
    ...(executable !== undefined && { executable }),
  };
}
