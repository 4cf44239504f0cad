import { join, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import type { Files } from '../../../machines/contract/index.js';
import { brokenSettings } from '../../shared/settings-file.js';
import type { GeminiSettings } from './gemini-owner-settings.js';

/** Gemini CLI's tool for commands. */
export const SHELL = 'run_shell_command';

const MAX_FILE_BYTES = 2 ** 20;
const OLD_NAMES = new Map([
  ['ShellTool', SHELL],
  ['search_file_content', 'grep_search'],
]);

const oneOrMore = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const WrittenRule = z.object({
  toolName: oneOrMore,
  decision: z.enum(['allow', 'ask_user', 'deny']),
  priority: z.number(),
  mcpName: z.string().min(1).optional(),
  argsPattern: z.string().optional(),
  commandPrefix: oneOrMore.optional(),
  commandRegex: z.string().optional(),
  toolAnnotations: z.record(z.string(), z.unknown()).optional(),
  denyMessage: z.string().optional(),
  modes: z.array(z.string()).default([]),
  interactive: z.boolean().optional(),
  subagent: z.string().optional(),
});

/** A rule of Gemini CLI's policy engine, for one tool. */
export type Rule = Omit<
  z.output<typeof WrittenRule>,
  'toolName' | 'priority' | 'modes' | 'interactive' | 'subagent'
> & {
  toolName: string;
};

/** A rule of the owner's, with the file that it is in. Its `rank` is its tier plus a thousandth of its priority. */
export type OwnersRule = { rule: Rule; rank: number; file: string };

/** Gemini CLI's tiers. What an untrusted repository allows can lift no rule of anyone else's. */
export const TIERS = { untrusted: 3, user: 4, admin: 5 } as const;

/** A settings file, and the tier of what it says. */
export interface Source {
  file: string;
  settings: GeminiSettings;
  tier: number;
}

/** Where Gemini CLI looks for rules. */
interface RulePlaces {
  sources: Source[];
  systemPolicies: string;
  home: string;
  cwd: string;
}

/** Reads the owner's rules from policy files and settings, in the order in which Gemini CLI would try them. */
export async function readOwnersRules(
  files: Files,
  { sources, systemPolicies, home, cwd }: RulePlaces,
): Promise<OwnersRule[]> {
  const named = sources.flatMap(({ settings: { policyPaths = [], adminPolicyPaths = [] }, tier }) => [
    ...policyPaths.map((path) => ({ path, tier })),
    ...adminPolicyPaths.map((path) => ({ path, tier: tier === TIERS.user ? TIERS.admin : tier })),
  ]);
  const isReplaced = named.some(({ tier }) => tier === TIERS.user);
  const usual = isReplaced ? [] : [{ path: join(home, '.gemini', 'policies'), tier: TIERS.user }];
  const written = await Promise.all(
    [{ path: systemPolicies, tier: TIERS.admin }, ...named, ...usual].map(({ path, tier }) =>
      readPolicies(
        files,
        resolve(
          cwd,
          path.replace(/^~(?=\/|$)/, () => home),
        ),
        tier,
      ),
    ),
  );
  return [...written.flat(), ...sources.flatMap(rulesOfSettings)].sort((a, b) => b.rank - a.rank);
}

async function readPolicies(files: Files, path: string, tier: number): Promise<OwnersRule[]> {
  const paths = [path, ...(await files.list(path)).sort().map((name) => join(path, name))];
  const read = paths
    .filter((file) => file.endsWith('.toml'))
    .map(async (file) => rulesOfPolicy((await files.read(file, MAX_FILE_BYTES)) ?? '', file, tier));
  return (await Promise.all(read)).flat();
}

/** A session is interactive, in the default mode, and has no sub-agents. */
function rulesOfPolicy(text: string, file: string, tier: number): OwnersRule[] {
  return entriesOf(text, file).flatMap((entry) => {
    const { data: written, error } = WrittenRule.safeParse(entry);
    if (error && Object(entry).decision !== 'allow')
      throw brokenSettings(file, `a valid policy (see the "${String(error.issues[0]?.path[0] ?? 'rule')}" of a rule)`);
    if (!written) return [];
    const { toolName: names, priority, modes, interactive, subagent, ...rest } = written;
    if (interactive === false || subagent !== undefined || (modes.length > 0 && !modes.includes('default'))) return [];
    return names
      .filter(Boolean)
      .map((name) => ({ rule: { ...rest, toolName: currentName(name) }, rank: tier + priority / 1000, file }));
  });
}

function entriesOf(text: string, file: string): unknown[] {
  try {
    return [parseToml(text.trim()).rule ?? []].flat();
  } catch {
    throw brokenSettings(file, 'valid TOML');
  }
}

/** The ranks are Gemini CLI's, except that nothing brings back an excluded tool. */
function rulesOfSettings({ file, settings: { tools }, tier }: Source): OwnersRule[] {
  const { exclude = [], confirmationRequired = [], allowed = [], core } = tools ?? {};
  const ranked = (entries: string[], decision: Rule['decision'], rank: number): OwnersRule[] =>
    entries.filter(Boolean).map((entry) => ({ rule: { ...toolIn(entry), decision }, rank, file }));
  const allowsSomeCommands = allowed.some((entry) => toolIn(entry).commandPrefix);
  return [
    ...ranked(exclude, 'deny', TIERS.admin + 1),
    ...ranked(confirmationRequired, 'ask_user', TIERS.user + 0.35),
    ...ranked(allowed, 'allow', tier + 0.3),
    ...ranked(allowsSomeCommands ? [SHELL] : [], 'deny', tier + 0.29),
    ...ranked(core ?? [], 'allow', tier + 0.25),
    ...ranked(core ? ['*'] : [], 'deny', tier + 0.24),
  ];
}

/** Settings name a tool as `NAME`, or some commands as `run_shell_command(PREFIX)`. */
function toolIn(entry: string): Pick<Rule, 'toolName' | 'commandPrefix'> {
  const [, name = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? [];
  const toolName = currentName(name);
  return { toolName, ...(toolName === SHELL && prefix && { commandPrefix: [prefix] }) };
}

function currentName(name: string): string {
  return OLD_NAMES.get(name) ?? name;
}
