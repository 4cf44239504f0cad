import { type PermissionMode, type Request, type Rule, type Rules, suggestRule } from '../index.js';
import { HttpError } from './errors.js';
import type { SuggestionBody } from './schemas.js';

/** Refuses a client's rule that would let an agent do more than the server's widest mode does. */
export function checkRules({ allow = [], ask = [] }: Rules, ceiling: PermissionMode): void {
  // The client could approve what it has had asked, and `read-only` asks about nothing.
  const widening = [...allow, ...(ceiling === 'read-only' ? ask : [])].find((rule) => !isWithin(ceiling, rule));
  if (widening === undefined) return;
  throw new HttpError(
    'forbidden',
    `The rule ${JSON.stringify(widening)} allows more than ${ceiling}, and this server allows no mode above that. Leave it out.`,
  );
}

/**
 * The rule that a client may add with its approval of a request. One for exactly that command or tool passes a lower ceiling too,
 * since a plain approval for the session allows as much.
 */
export async function suggestionFor(request: Request, cwd: string, ceiling: PermissionMode): Promise<SuggestionBody> {
  const rule = await suggestRule(request, cwd);
  if (rule === undefined) return { canWiden: false };
  if (isWithin(ceiling, rule)) return { rule, canWiden: true };
  const isLikeGrant = ceiling !== 'read-only' && (typeof rule === 'string' || 'tool' in rule);
  return { rule: isLikeGrant ? rule : undefined, canWiden: false };
}

/** A rule for the workspace's files follows no link out of it, and opens no settings. */
function isWithin(ceiling: PermissionMode, rule: Rule): boolean {
  if (ceiling === 'allow-all') return true;
  if (typeof rule === 'string') return false;
  const path = 'read' in rule ? rule.read : 'edit' in rule && ceiling === 'allow-edits' ? rule.edit : undefined;
  // Braces could put together a start such as `..`.
  return path !== undefined && !/^[/~]|\.\.|\{/.test(path.replace(/(?<=\*\.)\{[\w,]+\}$/, ''));
}
