import { domainToASCII } from 'node:url';
import { characters, fitsPattern } from '../../../adapters/shared/wildcards.js';
import type { Match } from './match.js';

const PATTERN = /^(?:(https?):\/\/)?([\p{L}\p{N}_*.-]+|\[[\da-f:]+\])(?::(\d+))?(\/[^\s?#]*)?$/iu;

/** Why a text is not the pattern of some addresses, if it is not. */
export function networkPatternFault(pattern: string): string | undefined {
  return PATTERN.test(pattern)
    ? undefined
    : 'is not a host or a URL, such as *.example.com or https://example.com/docs';
}

/**
 * Whether a rule is about an address. A web search has none, and only `*` is sure to be about it. A restriction holds
 * for either scheme, since an agent may change one for the other.
 */
export function matchUrl(pattern: string, address: string | undefined, restricts: boolean): Match {
  if (pattern === '*') return 'yes';
  const url = address !== undefined && !/\s/.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname) return 'maybe';
  const [, scheme, host = '', port, path = ''] = PATTERN.exec(pattern) ?? [];
  const fits = (wanted: string, found: string): boolean => fitsPattern(characters(wanted), found);
  const [wanted, found] = [path.replace(/\/$/, ''), decoded(url.pathname)];
  const isMatch =
    (restricts || (scheme ? url.protocol === `${scheme.toLowerCase()}:` : /^https?:$/.test(url.protocol))) &&
    fits((domainToASCII(host) || host.toLowerCase()).replace(/\.$/, ''), url.hostname.replace(/\.$/, '')) &&
    (port === undefined || port === (url.port || (url.protocol === 'https:' ? '443' : '80'))) &&
    [decoded(wanted), `${decoded(wanted)}/*`].some((one) => fits(one, found));
  return isMatch ? 'yes' : 'no';
}

function decoded(path: string): string {
  try {
    return decodeURI(path).replace(/\/+/g, '/');
  } catch {
    return path;
  }
}
