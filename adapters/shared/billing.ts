import { type Auth, ReinsError } from '../../machines/contract/index.js';

/** The next step after a credential is missing or refused. `keyNeeds` names the options that go with a key. */
export function otherWays(keyNeeds = ''): string {
  return `To pay by API key, pass auth: { apiKey }${keyNeeds}. To use whatever is set up, pass auth: 'inherit'.`;
}

/** The error for a start or a turn that would not be paid as `auth` says. */
export function billingRefusal(cause: string, next = otherWays()): ReinsError {
  return new ReinsError('billing_route', `${cause}. ${next}`);
}

/** Refuses the settings or variables that `where` sets, as they could have another account billed than `auth` says. */
export function refuseRouting(names: readonly string[], where: string, auth: Auth, next?: string): void {
  if (auth === 'inherit' || names.length === 0) return;
  const cause = `${where} sets ${names.join(', ')}, which could replace or reroute ${describeAuth(auth)}`;
  throw billingRefusal(`${cause}. Remove it`, next);
}

/** The names of the variables that are set, and could change who is billed. */
export function routingNames(env: Readonly<Record<string, unknown>>, isRouting: (name: string) => boolean): string[] {
  return Object.keys(env).filter((name) => env[name] !== '' && isRouting(name));
}

/** What `auth` pays with, in words. */
export function describeAuth(auth: Auth): string {
  return auth === 'subscription' ? 'your subscription login' : 'the credential in auth';
}
