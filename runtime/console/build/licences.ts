import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licences of the packages that these bundled modules, whose paths are absolute, come from. */
export function licencesOf(modules: string[]): string {
  const folders = new Set(modules.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file, so it cannot be bundled.`);
    const name = folder.replace(/^.*node_modules\//, '');
    const source = `Its source is linked from https://www.npmjs.com/package/${name}`;
    return `== ${name} ==\n\n${source}\n\n${readFileSync(join(folder, file), 'utf8')}`;
  });
  return notices.join('\n');
}
