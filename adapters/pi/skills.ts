import { join } from 'node:path';
import type { Files, Skill } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';

/**
 * The file that the system prompt names for each skill. Pi would name the copy that it loads, which has another path in each
 * launch, and so would lose the prompt cache. A file that is a link out of its folder may not be read, and keeps that path.
 */
export async function skillFiles(files: Files, skills: readonly Skill[]): Promise<Record<string, string>> {
  const found = skills.map(async ({ name, folder }) => {
    const entry = (await files.list(folder)).sort().find((each) => each.toLowerCase() === 'skill.md');
    const path = entry && join(folder, entry);
    return path && isWithin(folder, await files.realPath(path)) ? [[name, path]] : [];
  });
  return Object.fromEntries((await Promise.all(found)).flat());
}
