// Checks that programs which bundle the package work, in the project that install.js made for that.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { on, once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { agentProfile, offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { buildSync } from 'esbuild';
import { writeFiles } from '../../dist/runtime/testing/write-files.js';
import { agentPath } from '../agents/install.js';
import { bundledProject } from './install.js';

const root = process.argv[2];
const project = bundledProject(root);
const KINDS = ['claude', 'codex', 'pi', 'opencode', 'acp:gemini'];

for (const [format, file, minify] of [
  ['esm', 'server.mjs', false],
  ['cjs', 'server.cjs', true],
]) {
  test(`an esbuild bundle (${format}) runs every agent, with nothing installed but SQLite`, async (t) => {
    const folder = mkdtempSync(join(root, `${format}-`));
    const outfile = join(folder, file);
    const entryPoints = [join(project, 'server.js')];
    assert.deepEqual(buildSync({ entryPoints, outfile, bundle: true, platform: 'node', format, minify }).warnings, []);
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(join(project, 'node_modules/better-sqlite3'), join(folder, 'node_modules/better-sqlite3'));
    await checkServer(t, [outfile], folder);
  });
}

test('a Next.js route runs every agent, with no settings', async (t) => {
  const next = join(project, 'node_modules/next/dist/bin/next');
  const env = { PATH: process.env.PATH, HOME: mkdtempSync(join(root, 'home-')), NEXT_TELEMETRY_DISABLED: '1' };
  const built = spawnSync(process.execPath, [next, 'build'], { cwd: project, env, timeout: 300_000 });
  assert.equal(built.status, 0, `${built.stdout}${built.stderr}`);
  assert.doesNotMatch(`${built.stdout}${built.stderr}`, /warning/i);
  await checkServer(t, [next, 'start', '--hostname', '127.0.0.1', '--port', '0'], project);
});

/** Has a server do its work, and then kills it, after which its watchdog must clean up. */
async function checkServer(t, args, cwd) {
  const folder = mkdtempSync(join(root, 'run-'));
  const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder, NEXT_TELEMETRY_DISABLED: '1' };
  const server = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => server.kill('SIGKILL'));
  const options = await Promise.all(KINDS.map((kind) => scriptedOptions(t, kind, folder)));
  const body = JSON.stringify({ store: join(folder, 'agents.db'), options });
  const response = await fetch(`${await addressOf(server)}/api/work`, { method: 'POST', body });
  assert.deepEqual(await response.json(), {
    texts: KINDS.map((kind) => `${kind}: Ripe true`),
    completed: KINDS.length,
    stored: KINDS.length + 1,
    typed: 7,
    statuses: [200, 200],
    exports: ['function', 'function'],
    worker: 'unsupported',
  });

  const leftovers = () => readdirSync(join(folder, `reins-${process.getuid()}`));
  assert.notDeepEqual(leftovers(), []);
  server.kill('SIGKILL');
  await once(server, 'exit');
  // Nothing announces the end of another process's watchdog.
  for (let looks = 0; looks < 600 && leftovers().length > 0; looks++) await delay(50);
  assert.deepEqual(leftovers(), []);
}

async function addressOf(server) {
  let address;
  for await (const [line] of on(createInterface(server.stdout), 'line', { close: ['close'] })) {
    address ??= /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0];
    if (address && line.includes('Ready')) return address;
  }
  assert.fail('The server ended before it was ready.');
}

/** The model runs a command that a rule allows, calls the host's tool, and tells what came of both. */
async function scriptedOptions(t, kind, parent) {
  const home = mkdtempSync(join(parent, 'home-'));
  const cwd = join(home, 'work');
  writeFiles(cwd, { 'skill/SKILL.md': '---\ndescription: Helps\n---\n', 'opencode.jsonc': '{ /* Nothing */ }' });
  const { tools, forTools } = agentProfile(kind);
  const calls = [tools.command('touch made'), tools.hostTool('ripeness', {})];
  const answer = ({ body }) => `${kind}: ${/Ripe\b/.exec(JSON.stringify(body))} ${existsSync(join(cwd, 'made'))}`;
  const model = await startScriptedModel((request) =>
    calls.length ? { toolCalls: [calls.shift()] } : answer(request),
  );
  t.after(() => model.close());
  return {
    ...offlineOptions(kind, { model, home, executable: agentPath(kind) }),
    ...{ cwd, tools: ['ripeness'], skills: [join(cwd, 'skill')], rules: { allow: ['touch *'] } },
    ...forTools,
    timeouts: { startup: 120_000 },
  };
}
