import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { call } from '../support/real-agent.js';
import { commit } from '../support/repository.js';
import { blocksOf, CLUSTER_PAGE, PAGES } from './blocks.js';
import { linkPackages } from './link-packages.js';

const TUTORIAL = 'docs/getting-started.md';

// The examples of the first two pages wait for a person, so each has a test that plays one.
const [first, machine, ...moreOfReadme] = blocksOf('README.md');
const [hello, approval, notes, ...moreOfTutorial] = blocksOf(TUTORIAL);
const blocks = PAGES.filter((page) => !['README.md', TUTORIAL, CLUSTER_PAGE].includes(page))
  .flatMap((page) => blocksOf(page))
  .concat(moreOfReadme, moreOfTutorial);

/** A user's project, where the package resolves and the model answers any prompt with text. */
async function project() {
  const host = await offlineHost({
    script: () => 'This is the scripted answer.',
    files: { 'workspace/package.json': { type: 'module' } },
  });
  commit(host.cwd, { '.gitignore': 'node_modules\n' });
  linkPackages(host.cwd);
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

/** Waits in another runtime, as the console would, for the request with a title. Gives a function that approves it. */
async function asked(host, title) {
  const runtime = await createRuntime({ store: join(host.cwd, 'agents.db') });
  onTestFinished(() => runtime.close());
  const find = async () => (await runtime.listRequests()).find((request) => request.title === title);
  const { id } = await vi.waitUntil(find, { timeout: 50_000 });
  return () => runtime.respond(id, { type: 'approve' });
}

test("the README's first example has Claude Code write a file, streams the answer and exits", async () => {
  const host = await project();
  host.model.add(call('Write', { file_path: join(host.cwd, 'hello.txt'), content: 'Hello!\n' }));
  const stdout = await runNode(host, host.write('workspace/example.js', first.code));
  expect(host.model.requests[0].messages.at(-1).text).toContain('Create hello.txt with a greeting');
  expect(host.read('workspace/hello.txt')).toBe('Hello!\n');
  expect(stdout).toMatch(/This is the scripted answer\.[\s\S]*completed/);
  expect(host.read('workspace/agents.db')).toContain('Create hello.txt with a greeting');
});

test("the README's machine has the plan implemented once a person approves it", async () => {
  const host = await project();
  await Promise.all([
    runNode(host, host.write('workspace/example.js', machine.code)),
    asked(host, 'Go ahead with this plan?').then((approve) => approve()),
  ]);
  expect(host.model.requests.at(-1).messages.at(-1).text).toContain('Do this:\nThis is the scripted answer.');
});

test("the tutorial's first turn prints its answer", async () => {
  const host = await project();
  const stdout = await runNode(host, host.write('workspace/hello.js', hello.code));
  expect(stdout).toContain('turn.completed\ncompleted: Hello! What shall we build?');
});

test("the tutorial's approval is asked again after Ctrl-C, and not after it was given", async () => {
  const host = await project();
  const path = host.write('workspace/approve.js', approval.code);
  async function answer(keys) {
    const program = host.launch([process.execPath, path, 'second'], { terminal: true });
    await program.shows('Allow?');
    program.type(keys);
    return (await program.done).text;
  }
  expect(await answer('\x03')).not.toContain('Finished.');
  expect(await answer('y\r')).toContain('Finished. Commands denied: 0');
  expect(await runNode(host, path, 'second')).toBe('Finished. Commands denied: 0\n');
});

test("the tutorial's workflow starts at its question after a kill, and ends on an approval", async () => {
  const host = await project();
  const argv = [process.execPath, host.write('workspace/notes.js', notes.code)];
  const killed = host.launch(argv);
  const approve = await asked(host, 'Publish these notes?');
  killed.child.kill('SIGINT');
  await killed.done;

  const again = host.launch(argv);
  await again.shows('confirming');
  await approve();
  const { code, stdout, text } = await again.done;
  expect(code, text).toBe(0);
  expect(stdout).not.toContain('drafting');
  expect(stdout).toContain('The median is now right.');
});

for (const { place, code } of blocks) {
  test(`the example at ${place} runs as written`, async () => {
    const host = await project();
    await runNode(host, host.write('workspace/example.js', code));
  });
}
