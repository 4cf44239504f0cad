import { type Auth, type Billing, ReinsError } from '../../machines/contract/index.js';
import { billingRefusal, otherWays, refuseRouting, routingNames } from '../shared/billing.js';
import { isRouting } from './environment.js';
import type { Route } from './extension/messages.js';
import type { PiSettings } from './options.js';

/** The next step after any refusal. */
export const OTHER_WAYS = otherWays(" and model: 'provider/id'");

/** How a provider is paid from a plan: by signing in, or by any key where the address serves nothing but plans. */
type Plan = [credential: 'oauth' | 'any', address: string];

/** Logins that are missing here, such as Anthropic's and OpenRouter's, are billed by the token or may be. */
const PLANS = new Map<string, Plan>([
  ['openai', ['oauth', 'https://api.openai.com/']],
  ['openai-codex', ['oauth', 'https://chatgpt.com/']],
  ['github-copilot', ['oauth', 'https://api.individual.githubcopilot.com/']],
  ['google-ai-ultra', ['oauth', 'https://generativelanguage.googleapis.com/']],
  ['meta', ['oauth', 'https://api.meta.ai/']],
  ['xai', ['oauth', 'https://api.x.ai/']],
  ['kimi-coding', ['any', 'https://api.kimi.com/coding/']],
  ['opencode-go', ['any', 'https://opencode.ai/inference/go/']],
  ['qwen-token-plan', ['any', 'https://token-plan.maas.qwencloudapi.com/']],
  ['qwen-token-plan-individual', ['any', 'https://token-plan.maas.qwencloudapi.com/']],
  ['qwen-token-plan-cn', ['any', 'https://token-plan.maas.qianwenaiapi.com/']],
  ['qwen-token-plan-individual-cn', ['any', 'https://token-plan.maas.qianwenaiapi.com/']],
  ['xiaomi-token-plan-ams', ['any', 'https://token-plan-ams.xiaomimimo.com/']],
  ['xiaomi-token-plan-cn', ['any', 'https://token-plan-cn.xiaomimimo.com/']],
  ['xiaomi-token-plan-sgp', ['any', 'https://token-plan-sgp.xiaomimimo.com/']],
]);

/** Refuses an `auth` that Pi cannot use, and an `env` that contradicts it. */
export function checkAuthOptions({ auth, env }: PiSettings): void {
  if (typeof auth === 'object' && !('apiKey' in auth)) {
    const cause = `Pi takes no auth.${Object.keys(auth)[0]}`;
    throw new ReinsError('unsupported', `${cause}. Pass { apiKey }, or sign in with \`pi auth login\`.`);
  }
  if (auth === 'subscription') refuseRouting(routingNames(env, isRouting), 'The env option', auth, OTHER_WAYS);
}

/** Refuses a provider that `auth` cannot pay. It comes before Pi is told the key. */
export function checkProvider(auth: Auth, provider: string, sessionProvider: string): void {
  if (canPay(auth, provider, sessionProvider)) return;
  throw refusal(
    auth === 'subscription'
      ? `Pi would use "${provider}", which is not known to bill a plan. Choose a model of your plan`
      : `The key in auth is for "${sessionProvider}", so a turn cannot use "${provider}"`,
  );
}

/** Whether `auth` can be meant for a provider. */
export function canPay(auth: Auth, provider: string, sessionProvider: string): boolean {
  return auth === 'inherit' || (auth === 'subscription' ? PLANS.has(provider) : provider === sessionProvider);
}

/** Refuses a route on which a model call would not be paid as `auth` says. */
export function checkRoute(auth: Auth, provider: string, route: Route): void {
  if (auth === 'inherit') return;
  const fault = headerFault(route) ?? (auth === 'subscription' ? planFault(provider, route) : keyFault(route));
  if (fault) throw refusal(`For "${provider}", ${fault}`);
}

/** Who pays on a route. Any other login, and a key of Pi's own, may be for a plan or for a local model. */
export function billingOf(provider: string, route: Route): Billing {
  const source = `${route.credential === 'oauth' ? 'a login' : 'a key'} for ${provider}`;
  if (headerFault(route)) return { route: 'unknown', source };
  if (PLANS.has(provider) && !planFault(provider, route)) return { route: 'subscription', source };
  return { route: route.credential === 'caller' ? 'api' : 'unknown', source };
}

function headerFault({ foreignHeaders: names }: Route): string | undefined {
  if (names.length === 0) return undefined;
  return `Pi's models.json or an extension sets the header ${names.join(', ')} to another credential. Remove it`;
}

function keyFault({ credential }: Route): string | undefined {
  return credential === 'caller' ? undefined : 'Pi would not use the key in auth';
}

function planFault(provider: string, { credential, baseUrl, redefined }: Route): string | undefined {
  const [needed, address] = PLANS.get(provider) as Plan;
  if (needed === 'oauth' && credential !== 'oauth') {
    return `Pi has an API key and no plan login. Run \`pi auth login ${provider}\``;
  }
  if (redefined) return "an extension redefines Pi's provider. Do not load it";
  const onPlan = URL.canParse(baseUrl) && `${new URL(baseUrl).href}/`.startsWith(address);
  return onPlan ? undefined : `Pi's models.json names another address than ${address}. Remove that baseUrl`;
}

function refusal(cause: string): ReinsError {
  return billingRefusal(cause, OTHER_WAYS);
}
