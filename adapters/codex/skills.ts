import { join } from 'node:path';
import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import type { CodexSettings } from './options.js';
import { type Query, SkillList } from './replies.js';

/** Has Codex find the session's skills, and gives the thread's `skills` setting, which turns all others off. */
export async function offerSkills(
  { cwd, skills }: CodexSettings,
  folder: string | undefined,
  query: Query,
): Promise<object> {
  if (folder) await query('skills/extraRoots/set', { extraRoots: [folder] }, z.unknown());
  const { data } = await query('skills/list', { cwds: [cwd] }, SkillList);
  const found = data.flatMap((entry) => entry.skills).map(({ path }) => path);
  const granted = skills.map(({ name }) => {
    const path = join(folder as string, name, 'SKILL.md');
    if (found.includes(path)) return path;
    const why = data.flatMap(({ errors }) => errors).find((error) => error.path === path)?.message ?? 'no reason given';
    throw new ReinsError('invalid_options', `Codex did not load the skill "${name}": ${why}. Correct its SKILL.md.`);
  });
  // A prompt that mentions `$name` would pull in any skill that is on.
  return { include_instructions: true, config: found.map((path) => ({ path, enabled: granted.includes(path) })) };
}
