import { existsSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { type Adapter, messageOf, ReinsError, type Skill } from '../../../machines/contract/index.js';
import { systemText } from './parse.js';

/**
 * The path of a `SKILL.md` or of its folder. Use the object form to rename the skill, or to switch it off. The file must
 * be UTF-8, and at most 1 MiB.
 *
 * The skill's name comes from `name`, or else from the front matter or the folder. It is reduced to at most 64
 * lower-case letters, digits and dashes. A skill whose own names have no Latin letter or digit is numbered, as in
 * `skill-1`. The description may have any length, though an agent may shorten it for the model.
 */
export type SkillOption = string | { path: string; name?: string | undefined; enabled?: boolean | undefined };

const path = systemText.min(1);

/** Checks the `skills` option's shape. */
export const skillOptions = z.array(
  z.union([path, z.strictObject({ path, name: z.string().optional(), enabled: z.boolean().optional() })], {
    error: 'expected a path, or { path, name?, enabled? }',
  }),
);

const MAX_BYTES = 1 << 20;
const MAX_NAME = 64;

/** The option with absolute paths, so that it means the same when the session is reopened elsewhere. */
export function absoluteSkills(options: readonly SkillOption[]): Exclude<SkillOption, string>[] {
  return options.map((option) =>
    typeof option === 'string' ? { path: resolve(option) } : { ...option, path: resolve(option.path) },
  );
}

/** Reads and checks the enabled skills. A folder that holds `skillBundleMarker` is the adapter's to load, as a bundle. */
export async function loadSkills(
  options: readonly SkillOption[],
  { skillBundleMarker, describesSkills = false }: Pick<Adapter, 'skillBundleMarker' | 'describesSkills'>,
): Promise<{ skills: Skill[]; skillBundles: string[] }> {
  const skills: Skill[] = [];
  const skillBundles: string[] = [];
  for (const { path, name, enabled = true } of absoluteSkills(options)) {
    if (!enabled) continue;
    try {
      if (skillBundleMarker && existsSync(join(path, skillBundleMarker))) skillBundles.push(await realpath(path));
      else skills.push(await loadSkill(path, name, skills, describesSkills));
    } catch (cause) {
      throw new ReinsError('invalid_options', `The skill ${path} ("skills") cannot be used: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
  return { skills, skillBundles };
}

async function loadSkill(
  path: string,
  givenName: string | undefined,
  others: Skill[],
  describesSkills: boolean,
): Promise<Skill> {
  if (!existsSync(path)) throw new Error('it does not exist.');
  const file = (await stat(path)).isDirectory() ? join(path, 'SKILL.md') : path;
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile()) throw new Error('it holds no SKILL.md.');
  if (basename(file).toLowerCase() !== 'skill.md') throw new Error('its file must be named SKILL.md.');
  if (stats.size > MAX_BYTES) throw new Error('its SKILL.md is over 1 MiB.');
  const folder = await realpath(dirname(file));
  const { fields, body } = await splitFrontMatter(
    new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)),
  );
  if (!fields && !describesSkills)
    throw new Error('its SKILL.md must begin with front matter between two lines of ---.');

  // Agents load a skill whose name is long or in another script, so one is made that all of them take.
  const ownName = slug(String(fields?.name ?? '')) || slug(basename(folder)) || `skill-${others.length + 1}`;
  const name = slug(givenName ?? ownName.slice(0, MAX_NAME));
  const given = typeof fields?.description === 'string' ? fields.description.trim() : '';
  // Claude Code does this for a user's skill, but not for a plugin's, which is how it is given ours.
  const description = given || (describesSkills ? (/[^#\s].*/.exec(body)?.[0] ?? '') : '');
  if (name === '' || name.length > MAX_NAME)
    throw new Error(`its name needs 1 to ${MAX_NAME} Latin letters or digits. Pass { name, path }.`);
  if (others.some((other) => other.name === name))
    throw new Error(`another skill is named "${name}". Pass { name, path }.`);
  if (description === '') throw new Error('its front matter has no "description", by which the model chooses a skill.');
  // Other fields are left out: some grant tools or run hooks, which the permission mode alone may decide.
  return {
    name,
    description,
    folder,
    text: `---\nname: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}\n---\n${body}`,
  };
}

async function splitFrontMatter(text: string): Promise<{ fields?: Record<string, unknown>; body: string }> {
  const lines = text.replace(/\r\n?/g, '\n');
  const [, head, body = ''] = /^\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)([\s\S]*)/.exec(lines) ?? [];
  if (head === undefined) return { body: lines };
  const { parse } = await import('yaml');
  // People paste no-break spaces and write plain sentences here, whose ": " and " #" YAML would take for a mapping and a comment.
  const quoted = head
    .replaceAll('\u00a0', ' ')
    .replace(
      /^(name|description):[ \t]+([^"'|>\s].*?)[ \t]*$(?!\n[ \t]+\S)/gm,
      (_, key, value) => `${key}: ${JSON.stringify(value)}`,
    );
  return { fields: Object(parse(quoted, { logLevel: 'error' })), body };
}

function slug(name: string): string {
  const plain = name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return plain.replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
}
