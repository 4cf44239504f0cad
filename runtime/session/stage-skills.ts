import { mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Skill } from '../../machines/abilities.js';

/**
 * Lays skills out as `root/skills/NAME/SKILL.md`, the form in which every agent finds them, and returns `root/skills`.
 * Supporting files are linked, since a skill's folder may be a whole repository.
 */
export async function stageSkills(root: string, skills: readonly Skill[]): Promise<string> {
  for (const { name, folder, text } of skills) {
    const staged = join(root, 'skills', name);
    await mkdir(staged, { recursive: true });
    // The conversation remembers this folder, and the next launch has another.
    await writeFile(join(staged, 'SKILL.md'), `${text}\n\nRead the files of this skill from ${folder}\n`);
    for (const entry of await readdir(folder)) {
      if (!entry.startsWith('.') && entry.toLowerCase() !== 'skill.md')
        await symlink(join(folder, entry), join(staged, entry));
    }
  }
  return join(root, 'skills');
}
