import { isDeepStrictEqual } from 'node:util';
import { defined } from '../options/parse.js';
import { mergeOptions, type SessionOptions } from '../options/session-options.js';
import type { KeptOptions } from '../options/stored-options.js';

// How a session follows its stored agent's credential, which must go only where it was saved to go.

type Defaults = Partial<KeptOptions>;

/** Lays a session's options over others. One that is given a credential of its own no longer follows its agent's. */
export function overriding(base: Defaults, over: SessionOptions): KeptOptions {
  const { storedAgent } = base;
  if (!storedAgent) return mergeOptions(base, over);
  const { env = {}, providerOptions = {}, seed, executor, model } = over;
  const own = new Set([
    ...(storedAgent.own ?? []),
    ...Object.keys(defined({ seed, executor, model })),
    ...Object.keys(env).map((name) => `env.${name}`),
    ...Object.keys(defined(providerOptions)).map((name) => `providerOptions.${name}`),
  ]);
  const lendsAuth = storedAgent.lendsAuth && over.auth === undefined;
  return { ...mergeOptions(base, over), storedAgent: { ...storedAgent, lendsAuth, own: [...own] } };
}

/** The agent's variables as they are now, under the session's own. Its home stays, as that has its conversation. */
export function envFrom(agent: Defaults, session: KeptOptions): NodeJS.ProcessEnv {
  const { HOME: _, ...ofAgent } = agent.env ?? {};
  const { HOME } = session.env ?? {};
  return { ...ofAgent, ...(HOME !== undefined && { HOME }), ...ownOf(session, 'env') };
}

/** An option that can say where a credential goes, and that the agent has changed since the session took it. */
export function changedRoute(agent: Defaults, session: KeptOptions): string | undefined {
  const routeOf = ({ seed, executor, model, providerOptions }: Defaults): Record<string, unknown> => ({
    seed,
    executor,
    // The provider, in a name such as `provider/model`.
    model: /^(.+?)\//.exec(model ?? '')?.[1],
    providerOptions: { ...providerOptions, ...ownOf(session, 'providerOptions') },
  });
  const [now, before] = [routeOf(agent), routeOf(session)];
  return Object.keys(now).find(
    (name) => !session.storedAgent?.own?.includes(name) && !isDeepStrictEqual(now[name], before[name]),
  );
}

function ownOf(session: KeptOptions, group: 'env' | 'providerOptions'): object {
  const entries = Object.entries(session[group] ?? {});
  return Object.fromEntries(entries.filter(([name]) => session.storedAgent?.own?.includes(`${group}.${name}`)));
}
