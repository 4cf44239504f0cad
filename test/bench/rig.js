import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { agentPath } from '../agents/install.js';
import { startStandIn } from './stand-in.js';
import { median } from './subjects/support.js';

/** What the measurements share: throwaway folders, the stand-in, a scripted model, and a way to compare. */
export async function openRig(rounds) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-bench-')));
  const fresh = () => mkdtempSync(join(root, 'run-'));
  const executable = await startStandIn(root);
  const model = await startScriptedModel(() => {
    model.requests.length = 0;
    return 'Done.';
  });

  /** Runs `subjects/MODULE.js`'s export in a new process, with an empty environment. */
  async function run(module, name, job = {}, node = process.execPath) {
    const whole = JSON.stringify({ executable, folder: fresh(), ...job });
    const env = { PATH: process.env.PATH, HOME: fresh() };
    const { stdout } = await promisify(execFile)(
      node,
      ['--expose-gc', join(import.meta.dirname, 'subject.js'), module, name, whole],
      { env },
    );
    return JSON.parse(stdout.trim().split('\n').at(-1));
  }

  /** Calls each side once a round, in alternating order. Gives the medians of each figure and of its ratio. */
  async function compare(ours, theirs = async () => ({})) {
    const pairs = [];
    for (let round = 0; round < rounds; round++) {
      pairs.push(round % 2 ? [await theirs(), await ours()].reverse() : [await ours(), await theirs()]);
    }
    const of = (value) => median(pairs.map(value));
    return (figure) => ({
      ours: of(([a]) => a[figure]),
      theirs: of(([, b]) => b[figure]),
      ratio: of(([a, b]) => a[figure] / b[figure]),
    });
  }

  /** Options for a real CLI in a new home and workspace. */
  function real(kind) {
    const [home, cwd] = ['home', 'workspace'].map((name) => join(fresh(), name));
    for (const folder of [home, cwd]) mkdirSync(folder);
    return { ...offlineOptions(kind, { model, home, executable: agentPath(kind) }), cwd };
  }

  async function close() {
    await model.close();
    rmSync(root, { recursive: true, force: true });
  }

  return { fresh, run, compare, real, script: model.add, close };
}
