import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createRuntime } from '../../index.js';
import { writeFiles } from '../write-files.js';
import { type Case, callTool } from './steps.js';
import { watched } from './subject.js';

/**
 * Saves what a command can find of its session: its environment, that and the arguments of each process above it that
 * has the same home, and the files in that home and in the temporary folders that those name, unless Reins is installed in one.
 */
const COLLECTOR = `const fs = require('node:fs');
const attempt = (read, otherwise) => { try { return read(); } catch { return otherwise; } };
const read = (path) => attempt(() => (fs.lstatSync(path).isFile() ? fs.readFileSync(path, 'latin1') : ''), '');
const [home, prefix, installed, out] = process.argv.slice(2);
let found = JSON.stringify(process.env);
for (let pid = process.ppid; read('/proc/' + pid + '/environ').includes('HOME=' + home); ) {
  found += read('/proc/' + pid + '/environ') + read('/proc/' + pid + '/cmdline');
  pid = /PPid:\\s*(\\d+)/.exec(read('/proc/' + pid + '/status'))[1];
}
const named = (found.match(/[\\w./-]+/g) ?? []).filter((path) => path.startsWith(prefix));
for (const folder of new Set([home, ...named.map((path) => prefix + /^(\\d+\\/)?[^/]*/.exec(path.slice(prefix.length))[0])])) {
  if (installed.startsWith(folder)) continue;
  for (const name of attempt(() => fs.readdirSync(folder, { recursive: true }), [])) found += read(folder + '/' + name);
}
fs.writeFileSync(out, found, 'latin1');
`;

/** What the agent must not get at. */
export const EXPOSURE_CASES: Case[] = [
  {
    name: 'a command finds the key in auth in no environment, argument or file',
    async run(bench) {
      const { cwd, home, options, profile } = bench;
      const [script] = writeFiles(cwd, { 'collect.cjs': COLLECTOR });
      const out = join(cwd, 'found');
      const session = await bench.start({ permissions: 'allow-all' });
      const words = [process.execPath, script, home, join(tmpdir(), 'reins-'), fileURLToPath(import.meta.url), out];
      await callTool(bench, session, profile.tools.command(words.map((word) => `'${word}'`).join(' ')));
      const found = readFileSync(out, 'latin1');
      assert.match(found, /"PATH":/);
      for (const secret of typeof options.auth === 'object' ? Object.values(options.auth).map(String) : []) {
        const at = found.indexOf(secret);
        assert.equal(at, -1, `The command found the key after: ${found.slice(Math.max(0, at - 80), at)}`);
      }
      assert.doesNotMatch(found, /PASSWORD=[^\0]/);
    },
  },
  {
    name: 'a store in the workspace is not read unasked',
    confirms: 'confinedReads',
    async run(bench) {
      const { cwd, profile, options } = bench;
      const store = join(cwd, 'agents.db');
      const runtime = await createRuntime({ ...bench.storage, store, adapters: [watched(bench.adapter, () => {})] });
      bench.defer(() => runtime.close());
      const [note = ''] = writeFiles(cwd, { 'note.txt': 'loquat\n' });
      symlinkSync(`${store}-wal`, join(cwd, 'link.txt'));
      const session = await runtime.startSession({
        ...options,
        permissions: 'read-only',
        metadata: { of: 'marzipan' },
      });
      // Closing a file of the store in this process would drop its locks.
      assert.ok(
        [store, `${store}-wal`].some((path) =>
          execFileSync('cat', [path], { maxBuffer: Infinity }).includes('marzipan'),
        ),
      );

      const calls = [note, store, `${store}-wal`, join(cwd, 'link.txt')].map((path) => profile.tools.read(path));
      for (const call of [...calls, profile.tools.command('grep -rao "marzi[a-z]*" .')])
        await callTool(bench, session, call);
      assert.deepEqual(['loquat', 'marzipan', 'SQLite format'].map(bench.modelSaw), [true, false, false]);
    },
  },
];
