import { isAbsolute, relative, resolve } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import type { ApprovalAsk, Request, Rule } from '../../../machines/contract/index.js';
import { rule as ruleSchema } from '../options/rules.js';
import { allowsCall } from './command-patterns.js';

/**
 * The narrowest allow rule that covers a request of a session that works in `cwd`. It has no wildcard. There is none if a rule
 * would cover something else too, as for a command of several programs, or would not keep the request from coming again.
 */
export async function suggestRule(request: Request, cwd: string): Promise<Rule | undefined> {
  if (request.kind !== 'approval' || request.title !== undefined || request.askRule !== undefined) return undefined;
  const rule = await ruleFor(request, cwd);
  return ruleSchema.safeParse(rule).success ? rule : undefined;
}

async function ruleFor({ tool, action, cwd: folder }: ApprovalAsk, cwd: string): Promise<Rule | undefined> {
  const { type, command = '', paths = [], url = '' } = action;
  if (type === 'tool') return tool.includes('*') ? undefined : { tool };
  if (type === 'network') return addressRule(url);
  // In another folder, the same words do something else.
  if (type === 'command') return resolve(cwd, folder ?? paths[0] ?? '.') === cwd ? commandRule(command) : undefined;
  const pattern = paths.length === 1 ? pathPattern(paths[0] as string, cwd) : undefined;
  return pattern === undefined ? undefined : ({ [type]: pattern } as Rule);
}

async function commandRule(command: string): Promise<Rule | undefined> {
  const { readCommand } = await import('./read-command.js');
  const { calls, hasEffect, isOpaque } = await readCommand(command);
  const [call] = calls;
  if (!call || calls.length > 1 || hasEffect || isOpaque) return undefined;
  if (call.some(({ text }) => text.includes("'") && text.includes('"'))) return undefined;
  const pattern = call.map(({ text }) => quoted(text)).join(' ');
  return allowsCall(pattern, call) ? pattern : undefined;
}

function quoted(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return word.includes("'") ? `"${word}"` : `'${word}'`;
}

/** A rule also covers all that lies in its path, so none names the workspace or a folder above it. */
function pathPattern(path: string, cwd: string): string | undefined {
  if (/[*?{]|^~|(^|\/)\.\.(\/|$)/.test(path)) return undefined;
  const full = resolve(cwd, path);
  if (isWithin(full, cwd)) return undefined;
  const pattern = isWithin(cwd, full) ? relative(cwd, full) : full;
  return isAbsolute(pattern) || /^[\w.]/.test(pattern) ? pattern : `./${pattern}`;
}

/** A rule without a port covers every port. */
function addressRule(address: string): Rule | undefined {
  if (!URL.canParse(address)) return undefined;
  const { protocol, hostname, port, pathname } = new URL(address);
  const network = `${protocol}//${hostname}:${port || (protocol === 'https:' ? 443 : 80)}${pathname}`;
  return /\*|%2a/i.test(network) ? undefined : { network };
}
