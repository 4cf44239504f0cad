import { stringify as toToml } from 'smol-toml';
import { ReinsError, restrictionsIn } from '../../../machines/contract/index.js';
import { privateWithin } from '../../shared/workspace-paths.js';
import type { PresetSettings } from '../options.js';
import { type OwnersRule, type Rule, SHELL } from './gemini-owner-rules.js';

/**
 * Priorities within our tier. They stay above what settings can allow, as a system policy moves ours down to the user's
 * tier, and leave out 950, which a setting can switch off.
 */
const PRIORITIES = { background: 999, owners: 949, lowestOwners: 503, guards: 502, offered: 501, rest: 500 };

/** A rule for the shell needs a pattern: without one, Gemini CLI runs the commands that it deems harmless. */
const OFFERED: Rule[] = [
  { toolName: SHELL, argsPattern: '"command":', decision: 'ask_user' },
  ...['read_file', 'write_file', 'replace', 'web_fetch', 'google_web_search', 'mcp_*'].map(
    (toolName): Rule => ({ toolName, decision: 'ask_user' }),
  ),
  // These name no path, and Gemini CLI confines them itself.
  ...['glob', 'grep_search', 'list_directory'].map((toolName): Rule => ({ toolName, decision: 'allow' })),
];

/**
 * The policy files of a session, by name. Naming the wanted tools keeps out sub-agents, whose calls do not reach an ACP
 * client, and whatever a later release adds. The owner's rules have a file of their own, so that a fault in one of
 * them cannot void ours.
 */
export function policiesOf(settings: PresetSettings, owners: OwnersRule[]): Record<string, string> {
  const skills = settings.skills.map(({ name }) => name).join('|');
  const skillRule: Rule = { toolName: 'activate_skill', argsPattern: `"name":"(${skills})"`, decision: 'allow' };
  const offered = skills ? [...OFFERED, skillRule] : OFFERED;
  const guards = searchGuards(settings);
  const ours = [
    { toolName: SHELL, argsPattern: '"is_background":true', decision: 'deny', priority: PRIORITIES.background },
    ...guards.map((rule) => ({ ...rule, priority: PRIORITIES.guards })),
    ...offered.map((rule) => ({ ...rule, priority: PRIORITIES.offered })),
    { toolName: '*', decision: 'deny', priority: PRIORITIES.rest },
  ];
  // An allow rule matters only as an exception to a restriction below it.
  const relevant = owners.slice(0, owners.findLastIndex(({ rule }) => rule.decision !== 'allow') + 1);
  const theirs = relevant.flatMap(({ rule }) => confine(rule, [...guards, ...offered]));
  return { 'reins.toml': toToml({ rule: ours }), 'owner.toml': toToml({ rule: inOrder(theirs) }) };
}

/** An owner's rule, such that it lets nothing run that ours would not. */
function confine(rule: Rule, ours: Rule[]): Rule[] {
  const { toolName, mcpName, decision, argsPattern, commandPrefix, commandRegex } = rule;
  if (decision === 'deny') return [rule];
  if (mcpName !== undefined || toolName.startsWith('mcp_')) return [{ ...rule, decision: 'ask_user' }];
  const isForCommands = Boolean(commandPrefix || commandRegex);
  return ours
    .filter((own) => [own.toolName, '*'].includes(toolName) && (!isForCommands || own.toolName === SHELL))
    .map((own) => {
      const hasCondition = isForCommands || Boolean(argsPattern);
      // A rule has one condition, so where both have one, ours is made up for by asking.
      const asks = decision === 'ask_user' || (hasCondition && own.argsPattern !== undefined);
      return {
        ...rule,
        toolName: own.toolName,
        ...(!hasCondition && { argsPattern: own.argsPattern }),
        decision: asks ? 'ask_user' : own.decision,
      };
    });
}

/** Neighbours that decide alike share a priority. */
function inOrder(rules: Rule[]): object[] {
  let priority = PRIORITIES.owners;
  return rules.map((rule, index) => {
    if (index > 0 && rule.decision !== rules[index - 1]?.decision) priority--;
    if (priority >= PRIORITIES.lowestOwners) return { ...rule, priority };
    throw new ReinsError('invalid_options', "Gemini CLI's policies have too many rules for Reins. Merge some of them.");
  });
}

/**
 * The searches that ask because they could show a path that a rule restricts, or Reins' own files. An ignore file keeps
 * the latter from ripgrep, unless the
 * model switches it off. Without ripgrep, `git grep` or `grep` skips just the store, which is binary, and takes a pattern
 * that starts with a dash for an option.
 */
function searchGuards({ cwd, privatePaths, rules }: PresetSettings): Rule[] {
  const asking = (argsPattern: string): Rule[] => [{ toolName: 'grep_search', argsPattern, decision: 'ask_user' }];
  if (restrictionsIn(rules, 'read').length > 0) return asking('"pattern":');
  const inside = privateWithin(cwd, privatePaths);
  if (inside.length === 0) return [];
  const store = inside.find((path) => inside.includes(`${path}-wal`));
  const isJustTheStore = store !== undefined && inside.every((path) => path.startsWith(store));
  return asking(isJustTheStore ? '"no_ignore":true|"pattern":"-' : '"pattern":');
}
