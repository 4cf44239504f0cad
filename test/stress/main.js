// `npm run stress -- [NAME...] [--full] [--seed N]`. Each check runs in a process of its own, and prints its figures.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

const CHECKS = ['kills', 'workflow', 'fleet', 'turns', 'readers', 'trouble'];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    full: { type: 'boolean', default: false },
    seed: { type: 'string', default: '1' },
    folder: { type: 'string' },
  },
});
const unknown = positionals.find((name) => !CHECKS.includes(name));
if (unknown) throw new Error(`There is no check "${unknown}". Use: ${CHECKS.join(', ')}.`);
if (!/^\d+$/.test(values.seed)) throw new Error('--seed takes a whole number.');

if (values.folder) {
  const [name] = positionals;
  const figures = await (await import(`./${name}.js`))[name]({ ...values, seed: Number(values.seed) });
  console.log(name, JSON.stringify({ ...figures, seconds: Math.round(process.uptime()) }));
} else {
  for (const name of positionals.length > 0 ? positionals : CHECKS) {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'reins-stress-')));
    const node = [
      process.execPath,
      '--expose-gc',
      import.meta.filename,
      name,
      '--folder',
      folder,
      '--seed',
      values.seed,
    ];
    const [command, ...args] = name === 'trouble' ? ['unshare', '--map-root-user', '--mount', ...node] : node;
    if (spawnSync(command, values.full ? [...args, '--full'] : args, { stdio: 'inherit' }).status !== 0)
      process.exitCode = 1;
    rmSync(folder, { recursive: true, force: true });
  }
}
