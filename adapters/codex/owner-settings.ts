import { z } from 'zod';
import { characters, fitsPattern } from '../shared/wildcards.js';
import type { Environment } from './environment.js';

/** Which variables a settings file lets commands have. */
export const VariablePolicy = z.object({
  inherit: z.string().nullish(),
  ignore_default_excludes: z.boolean().nullish(),
  exclude: z.array(z.string()).nullish(),
  include_only: z.array(z.string()).nullish(),
  filters: z.record(z.string(), z.string()).nullish(),
  set: z.record(z.string(), z.string()).nullish(),
});
export type VariablePolicy = z.output<typeof VariablePolicy>;

const Profile = z.object({ extends: z.string().optional(), filesystem: z.record(z.string(), z.unknown()).optional() });

/** The parts of one settings file by which its owner restricts commands. One that Codex could not read is left out. */
export const Restrictions = z.object({
  default_permissions: z.string().optional().catch(undefined),
  permissions: z.record(z.string(), Profile.catch({})).optional().catch(undefined),
  shell_environment_policy: VariablePolicy.optional().catch(undefined),
});
export type Restrictions = z.output<typeof Restrictions>;

/** A path or a pattern in a permission profile: a folder or a word such as `:workspace_roots`, and what lies below it. */
export interface Entry {
  base: string;
  below?: string;
}

const CORE = ['PATH', 'SHELL', 'TMPDIR', 'TEMP', 'TMP', 'HOME', 'LANG', 'LC_ALL', 'LC_CTYPE', 'LOGNAME', 'USER'];
const DEFAULT_EXCLUDES = ['*KEY*', '*SECRET*', '*TOKEN*'];

/** What the profiles that any of the files chooses deny, with those that they extend. No file lifts another's entry. */
export function deniedBy(files: readonly Restrictions[]): Entry[] {
  const names = new Set(files.flatMap((file) => file.default_permissions ?? []));
  const entries: Entry[] = [];
  for (const name of names) {
    for (const profile of files.flatMap((file) => file.permissions?.[name] ?? [])) {
      if (profile.extends) names.add(profile.extends);
      entries.push(...Object.entries(profile.filesystem ?? {}).flatMap(([base, access]) => denials(base, access)));
    }
  }
  return entries;
}

function denials(base: string, access: unknown): Entry[] {
  const denies = (value: unknown): boolean => value === 'deny' || value === 'none';
  if (denies(access)) return [{ base }];
  return Object.entries(Object(access)).flatMap(([below, value]) => (denies(value) ? { base, below } : []));
}

/** The variables that pass every one of the policies, and those that are `set`, as Codex would give them to a command. */
export function allowedVariables(env: Environment, set: Environment, policies: readonly VariablePolicy[]): Environment {
  const inherited = Object.entries(env).filter(([name]) => policies.every((policy) => isInherited(name, policy)));
  const all = [...inherited, ...Object.entries(set)];
  return Object.fromEntries(all.filter(([name]) => policies.every((policy) => isIncluded(name, policy))));
}

/** The patterns that a policy excludes. */
export function excludedBy(policy: VariablePolicy): string[] {
  const byDefault = policy.ignore_default_excludes === false ? DEFAULT_EXCLUDES : [];
  return [...byDefault, ...(policy.exclude ?? []), ...filtersOf(policy, 'exclude')];
}

/** Whether a policy lets through only what it names. */
export function isClosedList(policy: VariablePolicy): boolean {
  return (policy.inherit ?? 'all') !== 'all' || includedBy(policy).length > 0;
}

function includedBy(policy: VariablePolicy): string[] {
  return [...(policy.include_only ?? []), ...filtersOf(policy, 'include')];
}

function isInherited(name: string, policy: VariablePolicy): boolean {
  if (policy.inherit === 'none' || (policy.inherit === 'core' && !matches(name, CORE))) return false;
  return !matches(name, excludedBy(policy));
}

function isIncluded(name: string, policy: VariablePolicy): boolean {
  const patterns = includedBy(policy);
  return patterns.length === 0 || matches(name, patterns);
}

function filtersOf({ filters }: VariablePolicy, action: string): string[] {
  return Object.keys(filters ?? {}).filter((pattern) => filters?.[pattern] === action);
}

/** Codex's patterns have `*` and `?`, and ignore case. */
function matches(name: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => fitsPattern(characters(pattern.toUpperCase(), '?'), name.toUpperCase()));
}
