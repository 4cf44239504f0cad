import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { call } from '../support/real-agent.js';
import { commit } from '../support/repository.js';
import { blocksOf, CLUSTER_PAGE, PAGES } from './blocks.js';

const [first, ...blocks] = PAGES.filter((page) => page !== CLUSTER_PAGE).flatMap((page) => blocksOf(page));

/** A user's project, where the package resolves and the model answers any prompt with text. */
async function project() {
  const host = await offlineHost({
    script: () => 'This is the scripted answer.',
    files: { 'workspace/package.json': { type: 'module' } },
  });
  commit(host.cwd, { '.gitignore': 'node_modules\n' });
  const modules = join(host.cwd, 'node_modules');
  mkdirSync(modules);
  symlinkSync(checkout, join(modules, 'agent-reins'));
  for (const name of ['rxjs', 'xstate', 'zod']) symlinkSync(join(checkout, 'node_modules', name), join(modules, name));
  return host;
}

/** Stands in for the browser that an example opens: it loads the page and connects to its socket. */
function browser(host) {
  const ws = JSON.stringify(join(checkout, 'node_modules/ws'));
  const visit = `fetch(process.argv[2]).then(({ url }) => new (require(${ws}))(url.replace('http', 'ws')));`;
  return host.write('browser.cjs', `#!${process.execPath}\n${visit}\n`, 0o755);
}

/** Expects a program to end by itself, and well. Gives its stdout. */
async function runNode(host, ...args) {
  const { code, stdout, text } = await host.launch([process.execPath, ...args], { env: { BROWSER: browser(host) } })
    .done;
  expect(code, text).toBe(0);
  return stdout;
}

test("the README's first example has Claude Code write a file, streams the answer and exits", async () => {
  expect(first.place).toMatch(/^README/);
  const host = await project();
  host.model.add(call('Write', { file_path: join(host.cwd, 'hello.txt'), content: 'Hello!\n' }));
  const stdout = await runNode(host, host.write('workspace/example.js', first.code));
  expect(host.model.requests[0].messages.at(-1).text).toContain('Create hello.txt with a greeting');
  expect(host.read('workspace/hello.txt')).toBe('Hello!\n');
  expect(stdout).toMatch(/This is the scripted answer\.[\s\S]*completed/);
  expect(host.read('workspace/agents.db')).toContain('Create hello.txt with a greeting');
});

for (const { place, code } of blocks) {
  test(`the example at ${place} runs as written`, async () => {
    const host = await project();
    await runNode(host, host.write('workspace/example.js', code));
  });
}
