import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';

/** The URLs of the modules that a new process loads for an import. */
function loadedBy(name) {
  const hooks = `import { writeSync } from 'node:fs';
    export const load = (url, context, next) => (writeSync(1, url + '\\n'), next(url, context));`;
  const program = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    await import('${name}');`;
  const args = ['--input-type=module', '--eval', program];
  return execFileSync(process.execPath, args, { cwd: checkout, encoding: 'utf8' }).split('\n');
}

test('the main entry loads neither the actors, nor their charts, nor Kysely, since every program would pay for them', () => {
  // The bundler marks where each module begins.
  const loaded = loadedBy('agent-reins')
    .filter((url) => url.startsWith('file:'))
    .flatMap((url) => [url, ...(readFileSync(new URL(url), 'utf8').match(/^\/\/ (dist|node_modules)\/.*/gm) ?? [])]);
  expect(loaded).toContainEqual(expect.stringContaining('/charts/turn-machine.js'));
  const unwanted = /\/kysely\/|\/runtime\/actors\/|\/charts\/(.*actor|workflow)/;
  expect(loaded.filter((url) => unwanted.test(url))).toEqual([]);
});
