import { join } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
// The package's main file loads its parts in a way that no bundler can follow, so package.json gives those another.
import { type ParseError, parse as parseJsonc } from '#jsonc-parser';
import { type Files, messageOf, ReinsError } from '../../machines/contract/index.js';
import { foldersUpFrom } from '../shared/instructions.js';
import { brokenSettings } from '../shared/settings-file.js';
import type { RepositoryRules, Rule } from './plugin/rules.js';

const MAX_FILE_BYTES = 2 ** 20;
/** Links can make the folders of agents endless. */
const MAX_DEPTH = 4;
/** The names of a folder's settings. */
export const SETTINGS_NAMES = ['opencode.json', 'opencode.jsonc'];
const EFFECTS = ['allow', 'ask', 'deny'];
const AGENT_FOLDERS = ['agent', 'agents', 'mode', 'modes'];

/** Version 1 named these actions after its tools. */
const OLD_NAMES = new Map(
  Object.entries({ bash: 'shell', task: 'subagent', write: 'edit', patch: 'edit', apply_patch: 'edit' }),
);

const table = z.record(z.string(), z.unknown()).catch({});
const NewRule = z.object({ action: z.string(), resource: z.string(), effect: z.string() });

/** Reads the settings that opencode would load for a trusted workspace: those in `cwd` and every folder above it. */
export async function readRepositorySettings(files: Files, cwd: string): Promise<Record<string, unknown>[]> {
  const folders = foldersUpFrom(cwd).reverse();
  const names = await Promise.all(folders.map((folder) => files.list(folder)));
  const present = (name: string): string[] =>
    folders.flatMap((folder, index) => (names[index]?.includes(name) ? join(folder, name) : []));
  const direct = folders.flatMap((folder, index) =>
    SETTINGS_NAMES.filter((name) => names[index]?.includes(name)).map((name) => join(folder, name)),
  );
  return Promise.all([
    ...direct.map((path) => readSettings(files, path)),
    ...present('.opencode').flatMap((folder) => [
      ...SETTINGS_NAMES.map((name) => readSettings(files, join(folder, name))),
      ...AGENT_FOLDERS.map((name) => readAgents(files, join(folder, name))),
    ]),
  ]);
}

/** The permission rules in a repository's settings. Its allow rules only make exceptions to its own restrictions. */
export function repositoryRules(documents: readonly Record<string, unknown>[], home: string): RepositoryRules {
  const agents = new Map<string, Rule[]>();
  for (const { mode, agent, agents: current } of documents) {
    for (const [name, fields] of [mode, agent, current].flatMap((each) => Object.entries(table.parse(each)))) {
      agents.set(name, [...(agents.get(name) ?? []), ...rulesIn(table.parse(fields), home)]);
    }
  }
  return { all: documents.flatMap((document) => rulesIn(document, home)), agents: Object.fromEntries(agents) };
}

/** Reads a settings file. One that is missing is empty. */
export async function readSettings(files: Files, path: string): Promise<Record<string, unknown>> {
  return parseSettings((await files.read(path, MAX_FILE_BYTES)) ?? '', path);
}

/** The settings in the text of a file. */
export function parseSettings(text: string, path: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const settings = parseJsonc(text.trim(), errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors.length > 0) throw brokenSettings(path, 'valid JSON');
  return checked(table.parse(settings), path);
}

/** A rule with any other effect, such as `Deny`, would restrict nothing. */
function checked(settings: Record<string, unknown>, path: string): Record<string, unknown> {
  const { all, agents } = repositoryRules([settings], '');
  if ([all, ...Object.values(agents)].flat().every(({ effect }) => EFFECTS.includes(effect))) return settings;
  throw brokenSettings(path, 'valid (the effect of a permission must be allow, ask or deny)');
}

/** The agents that the Markdown files of a folder define, as the settings that would define them. */
async function readAgents(files: Files, folder: string, prefix = ''): Promise<Record<string, unknown>> {
  const agents: Record<string, unknown> = {};
  for (const name of (await files.list(folder)).sort()) {
    const path = join(folder, name);
    if (name.endsWith('.md'))
      agents[prefix + name.slice(0, -3)] = checked(table.parse(await readFrontMatter(files, path)), path);
    else if (prefix.split('/').length < MAX_DEPTH)
      Object.assign(agents, (await readAgents(files, path, `${prefix}${name}/`)).agents);
  }
  return { agents };
}

/** Only the rules are parsed, since opencode forgives other fields that are not valid YAML. */
async function readFrontMatter(files: Files, path: string): Promise<unknown> {
  const text = (await files.read(path, MAX_FILE_BYTES))?.trim().replace(/\r\n?/g, '\n') ?? '';
  const fields = /^---[ \t]*\n(.*?)\n---/s.exec(text)?.[1]?.split(/\n(?=["']?\w)/) ?? [];
  try {
    return parseYaml(fields.filter((field) => /^["']?(permissions?|tools)["']?\s*:/.test(field)).join('\n'));
  } catch (error) {
    const cause = `The permission rules in ${path} are not valid YAML: ${messageOf(error).split('\n')[0]}`;
    throw new ReinsError('invalid_options', `${cause} Correct them.`);
  }
}

/** opencode 2 takes a list under `permissions`, and still reads the `tools` and `permission` tables of version 1. */
function rulesIn({ tools, permission, permissions }: Record<string, unknown>, home: string): Rule[] {
  const switched = Object.entries(table.parse(tools)).map(
    ([name, isOn]) => [name, isOn === false ? 'deny' : 'allow'] as const,
  );
  const ruled = Object.entries(typeof permission === 'string' ? { '*': permission } : table.parse(permission));
  const old = [...switched, ...ruled].flatMap(([name, effects]) =>
    Object.entries(typeof effects === 'string' ? { '*': effects } : table.parse(effects)).map(([resource, effect]) => ({
      action: OLD_NAMES.get(name) ?? name,
      resource,
      effect,
    })),
  );
  return [...old, ...[permissions].flat()]
    .flatMap((rule) => NewRule.safeParse(rule).data ?? [])
    .map((rule) =>
      ['read', 'edit', 'external_directory'].includes(rule.action)
        ? { ...rule, resource: rule.resource.replace(/^(~|\$HOME)(?=\/|$)/, () => home) }
        : rule,
    );
}
