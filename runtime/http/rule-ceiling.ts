import type { PermissionMode, Rule, Rules } from '../index.js';
import { HttpError } from './errors.js';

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

/** A rule for the workspace's files follows no link out of it, and opens no settings. */
function isWithin(ceiling: PermissionMode, rule: Rule): boolean {
  if (ceiling === 'allow-all') return true;
  if (typeof rule === 'string') return false;
  const path = 'read' in rule ? rule.read : 'edit' in rule && ceiling === 'allow-edits' ? rule.edit : undefined;
  // Braces could put together a start such as `..`.
  return path !== undefined && !/^[/~]|\.\.|\{/.test(path.replace(/(?<=\*\.)\{[\w,]+\}$/, ''));
}
