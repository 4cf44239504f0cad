import type { SessionBody } from '../../../http/index.js';
import type { Usage } from '../../../index.js';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

/** What a session is called: its title, or until it has one its agent and its id. */
export function titleOf({ title, agent, id }: SessionBody): string {
  return title ?? `${agent} ${shortId(id)}`;
}

/** The start of a UUID. A name stays whole, since the sessions of one workflow all start alike. */
export function shortId(id: string): string {
  return id.replace(/^([0-9a-f]{8})-[0-9a-f-]{27}$/, '$1');
}

/** Such as `12.4K in · 310 out`. Empty where the agent reported none. */
export function tokensOf(usage?: Pick<Usage, 'inputTokens' | 'outputTokens'>): string {
  if (!usage || usage.inputTokens + usage.outputTokens === 0) return '';
  return `${compact.format(usage.inputTokens)} in · ${compact.format(usage.outputTokens)} out`;
}

/** Empty where the agent reported none, which is not the same as free. */
export function costOf(usage?: Pick<Usage, 'costUsd'>): string {
  const cost = usage?.costUsd;
  return cost === undefined ? '' : `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}

/** How long ago, or the date if that is over a day. */
export function ageOf(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : new Date(at).toLocaleDateString();
}

/** A path from a folder if it starts there, and otherwise as it is. */
export function shortPath(path: string, folder: string): string {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

/** The facts that are there, in one line. */
export function joined(...facts: (string | undefined | false)[]): string {
  return facts.filter(Boolean).join(' · ');
}
