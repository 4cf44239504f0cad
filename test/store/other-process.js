import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished, vi } from 'vitest';
import { checkout, readJson } from '../setup/checkout.js';

const reins = join(checkout, readJson(checkout, 'package.json').bin.reins);

/** What `reins sessions` lists. This process stands still meanwhile, so it can repair nothing. */
export function reinsSessions(flags, env = {}) {
  return JSON.parse(execFileSync(process.execPath, [reins, 'sessions', '--json', ...flags], { env }));
}

/** A host in another process, which holds the session "other". `send(id)` runs a turn there, and gives its status. */
export async function otherHost(store) {
  const host = spawn(process.execPath, [join(import.meta.dirname, 'fixtures/serving-host.js'), store], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {},
  });
  const exited = once(host, 'exit');
  const kill = () => {
    host.kill('SIGKILL');
    return exited;
  };
  onTestFinished(kill);
  const lines = createInterface(host.stdout)[Symbol.asyncIterator]();
  const ask = async (line) => {
    host.stdin.write(`${line}\n`);
    return (await lines.next()).value;
  };
  await lines.next();
  return { kill, send: (id) => ask(`send ${id}`), copy: (folder) => ask(`copy ${folder}`) };
}

/** The texts of the process warnings from now on, which are not printed. */
export function warnings() {
  const texts = [];
  vi.spyOn(process, 'emitWarning').mockImplementation((text) => texts.push(text));
  return texts;
}
