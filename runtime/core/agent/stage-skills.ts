import { join } from 'node:path';
import type { ProcessHost, Skill } from '../../../machines/contract/index.js';

/**
 * Lays skills out in a temporary folder as `skills/NAME/SKILL.md`, the form in which every agent finds them, and returns
 * the real path of `skills`. Supporting files are linked, since a skill's folder may be a whole repository.
 */
export async function stageSkills(
  host: Pick<ProcessHost, 'files' | 'tempDir'>,
  skills: readonly Skill[],
): Promise<string> {
  const { files } = host;
  const root = join(await files.realPath(await host.tempDir()), 'skills');
  for (const { name, folder, text } of skills) {
    // The conversation remembers this folder, and the next launch has another.
    await files.write(join(root, name, 'SKILL.md'), `${text}\n\nRead the files of this skill from ${folder}\n`);
    const entries = (await files.list(folder)).filter((entry) => !/^(\.|skill\.md$)/i.test(entry));
    await Promise.all(entries.map((entry) => files.link(join(folder, entry), join(root, name, entry))));
  }
  return root;
}
