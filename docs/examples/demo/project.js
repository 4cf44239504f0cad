import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FILES = {
  'package.json': '{ "type": "module" }\n',
  'median.js': `export function median(numbers) {
  const sorted = [...numbers].sort();
  return sorted[Math.floor(sorted.length / 2)];
}
`,
  'median.test.js': `import { median } from './median.js';

const result = median([2, 10, 9]);
console.log(\`median([2, 10, 9]) is \${result}, expected 9\`);
process.exitCode = result === 9 ? 0 : 1;
`,
};

/** Writes a small project with one bug. */
export function createProject(folder) {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text);
}

/** Runs the project's test, and says how it went. */
export function runTest(folder) {
  const { status, stdout } = spawnSync(process.execPath, ['median.test.js'], {
    cwd: folder,
    env: {},
    encoding: 'utf8',
  });
  const passed = status === 0;
  return { passed, report: `the test ${passed ? 'passes' : 'fails'}\n   $ node median.test.js\n   ${stdout.trim()}` };
}
