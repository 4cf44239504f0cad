import { relative } from 'node:path';
import { RE2JS } from 're2js';
import type { ToolUse } from '../actions.js';
import type { ToolCall } from '../frames.js';
import type { OwnersRule, Rule } from './gemini-owner-rules.js';

/** A call as far as ACP shows it. */
interface Call {
  name: string;
  server?: string;
  command?: string;
  /** Its arguments in each way that the model may have written them, as a rule's pattern sees them. */
  spellings: string[];
}

/** The tools whose arguments a request for permission shows. */
const SHOWN = ['run_shell_command', 'read_file', 'write_file', 'replace', 'web_fetch'];

/** What may begin another command. */
const OPERATORS = /[;&|\n`(){}<>]+/;

/**
 * The owner's rule that has a person asked about a call. Gemini CLI asks about every call and does not say why, so the
 * rules are tried again here. Where ACP does not show enough to tell, an ask rule counts and an allow rule does not.
 */
export function askRuleFor(
  rules: OwnersRule[],
  frame: ToolCall,
  use: ToolUse,
  cwd: string,
  server?: string,
): string | undefined {
  const call = { name: use.name, server, command: use.action.command, spellings: spellingsOf(frame, use, cwd) };
  const deciding = rules.find(
    ({ rule }) =>
      namesTool(rule, call) &&
      (rule.decision === 'ask_user' ? mayMatch(rule, call) : rule.decision === 'allow' && surelyMatches(rule, call)),
  );
  if (deciding?.rule.decision !== 'ask_user') return undefined;
  const { toolName, commandPrefix, commandRegex, argsPattern } = deciding.rule;
  const condition = commandPrefix?.join(', ') ?? commandRegex ?? argsPattern;
  return `${toolName}${condition === undefined ? '' : `(${condition})`} in ${deciding.file}`;
}

function spellingsOf({ content }: ToolCall, { name, action }: ToolUse, cwd: string): string[] {
  const { command, url, paths = [] } = action;
  const { oldText, newText } = content?.find(({ type }) => type === 'diff') ?? {};
  const texts = name === 'replace' ? { new_string: newText, old_string: oldText } : { content: newText };
  const commands = command === undefined ? [] : [command, ...command.split(OPERATORS).map((part) => part.trim())];
  const each = [
    ...commands.map((command) => ({ command })),
    ...paths.flatMap((path) => [path, relative(cwd, path)]).map((file_path) => ({ file_path, ...texts })),
    ...(url === undefined ? [] : [{ url }]),
  ];
  const written = (entry: [string, unknown]): string => `\0"${entry[0]}":${JSON.stringify(entry[1] ?? '')}\0`;
  return each.map(
    (args) =>
      `{${Object.entries(args)
        .filter(([, value]) => value !== undefined)
        .map(written)
        .join(',')}}`,
  );
}

function namesTool({ toolName, mcpName }: Rule, { name, server }: Call): boolean {
  if (mcpName !== undefined && (server === undefined || ![server, '*'].includes(mcpName))) return false;
  const [before = '', after] = toolName.split('*');
  if (after !== undefined) return name.startsWith(before) && name.endsWith(after);
  return name === toolName || (mcpName !== undefined && name === `mcp_${server}_${toolName}`);
}

/** A command counts wherever it stands in the line, as Gemini CLI looks inside `sh -c` and the like. */
function mayMatch(
  { commandPrefix, commandRegex, argsPattern }: Rule,
  { name, command = '', spellings }: Call,
): boolean {
  if (commandPrefix)
    return commandPrefix.some((prefix) => finds(`(^|[^\\w-])${RE2JS.quote(prefix)}($|[^\\w-])`, command));
  if (commandRegex) return finds(`(^|[^\\w-])(?:${commandRegex})`, JSON.stringify(command));
  return !argsPattern || !SHOWN.includes(name) || spellings.some((args) => finds(argsPattern, args));
}

function surelyMatches(rule: Rule, { command = '', spellings }: Call): boolean {
  const { commandPrefix, commandRegex, argsPattern, toolAnnotations } = rule;
  if (toolAnnotations) return false;
  if (!commandPrefix && !commandRegex && !argsPattern) return true;
  if (OPERATORS.test(command)) return false;
  if (commandPrefix) return commandPrefix.some((prefix) => `${command} `.startsWith(`${prefix} `));
  return spellings.some((args) =>
    finds(commandRegex ? `\\x00"command":"(?:${commandRegex})` : String(argsPattern), args),
  );
}

/** The patterns are RE2, so no repository can make this slow. Gemini CLI skips a rule whose pattern does not compile. */
function finds(pattern: string, text: string): boolean {
  try {
    return RE2JS.compile(pattern).matcher(text).find();
  } catch {
    return false;
  }
}
