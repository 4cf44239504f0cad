import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { scriptedAgent } from 'agent-reins/testing';
import { commit, git } from '../../support/repository.js';
import { median, runtimeIn } from './support.js';

const TURNS = 15;

const nameOf = (index) => join(`package-${index % 50}`, `folder-${index % 5_000}`, `file-${index}.js`);

/**
 * Times checkpoints by what they add to turns that each change three files and add one, with a `git status` after each turn.
 * One before a turn finds nothing changed.
 */
export async function reins({ folder, files }) {
  const cwd = join(folder, 'repository');
  mkdirSync(cwd);
  git(cwd, 'init', '--quiet');
  // So many objects would set it off, in the background.
  git(cwd, 'config', 'gc.auto', '0');
  commit(
    cwd,
    Object.fromEntries(Array.from({ length: files }, (_, index) => [nameOf(index), `export default ${index};\n`])),
  );
  // Git reads again any file that is no older than its index.
  await delay(1_100);
  const status = () => execFileSync('git', ['status', '--porcelain'], { cwd, env: { PATH: process.env.PATH } });
  status();
  let [prompted, ended, count] = [0, 0, 0];
  const agent = scriptedAgent(() => {
    prompted = performance.now();
    for (const name of [1, 2, 3].map(() => nameOf((++count * 997) % files)))
      writeFileSync(join(cwd, name), `${count}\n`);
    writeFileSync(join(cwd, `new-${count}.js`), `${count}\n`);
    ended = performance.now();
    return 'Done.';
  });
  const runtime = await runtimeIn(folder, { adapters: [agent], stateDir: join(folder, 'state') });
  const session = await runtime.startSession({ agent: 'scripted', cwd, checkpoints: true });
  const times = [];
  for (let turn = 0; turn <= TURNS; turn++) {
    const sent = performance.now();
    await session.run('Go on.');
    const over = performance.now();
    status();
    times.push({ before: prompted - sent, after: over - ended, status: performance.now() - over });
  }
  await runtime.close();
  const [first, ...later] = times;
  const [before, after, baseline] = ['before', 'after', 'status'].map((name) =>
    median(later.map((time) => time[name])),
  );
  return {
    first: first.before,
    before,
    after,
    status: baseline,
    beforeRatio: before / baseline,
    afterRatio: after / baseline,
  };
}
