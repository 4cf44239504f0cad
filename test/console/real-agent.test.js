import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reinsHost } from '../runtime/cli/reins.js';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { call } from '../support/real-agent.js';
import { gate } from '../support/scripted.js';
import { button, messages, reads, say, sees, useBrowser } from './support.js';

const { open } = useBrowser();

async function linkOf(program) {
  await program.shows('Ctrl-C');
  return /Console: (\S+)/.exec(program.text())[1];
}

async function serve(host, port = '0') {
  const server = host.reins(['serve', '--port', port, '--auth', 'inherit']);
  return { ...server, link: await linkOf(server) };
}

async function startSession(page, prompt) {
  await page.getByRole('link', { name: 'New session' }).click();
  await page.getByLabel('Agent').selectOption('claude');
  await page.getByLabel('Prompt').fill(prompt);
  await button(page, 'Start').click();
}

test('Claude Code is started, has an edit approved, lights the chart, and streams through a reload', async () => {
  const host = await reinsHost();
  const [held, ending] = [gate(), gate()];
  host.model.add(call('Write', { file_path: join(host.cwd, 'hello.txt'), content: 'Hello\n' }), {
    text: ['One, ', 'two, ', held.step.until, 'three, ', ending.step.until, 'four.'],
  });
  const page = await open((await serve(host)).link, { viewport: { width: 1400, height: 900 } });
  await startSession(page, 'Write a greeting');
  expect(page.url()).not.toContain('token');
  await reads(page.locator('.request .added'), ['+Hello']);

  await page.getByRole('link', { name: 'Machines' }).click();
  const lit = page.locator('.chart .name.lit');
  const isLit = (names) => expect.poll(() => lit.allTextContents(), { timeout: 30_000 }).toEqual(names);
  await isLit(['live', 'busy', 'running']);
  await page.getByRole('button', { name: /^turn/ }).click();
  await isLit(['active', 'working', 'awaitingInput', 'recent']);
  expect(await page.locator('.arrow.lit text.lit').allTextContents()).toEqual(['always [personAsked]']);
  expect(() => host.read('workspace/hello.txt')).toThrow(/ENOENT/);

  await button(page, 'Approve').click();
  await isLit(['active', 'working', 'running']);
  await sees(page.getByLabel('Recent transitions'), 'recent → running');
  await reads(page.locator('.fold .added'), ['+Hello']);
  expect(host.read('workspace/hello.txt')).toBe('Hello\n');

  await reads(messages(page), ['One, two,']);
  await page.reload();
  await reads(messages(page), ['One, two,']);
  // A completed message replaces its pieces, and would hide one that was lost or repeated.
  held.open();
  await reads(messages(page), ['One, two, three,']);
  ending.open();
  await sees(page, 'Turn completed');
  await reads(messages(page), ['One, two, three, four.']);
  await isLit(['live', 'idle', 'resting']);
  await page.getByRole('link', { name: 'Sessions' }).click();
  await sees(page.getByRole('link', { name: /Write a greeting/ }), /\d in · \d+ out/);
  await sees(page, /^\$\d/);
});

test('after the server is killed in mid-turn, its new link lets the open page go on where it was', async () => {
  const host = await reinsHost({ script: [{ text: 'Half', end: 'hang' }, 'Back.'] });
  const first = await serve(host);
  const page = await open(first.link);
  await startSession(page, 'Go');
  await reads(messages(page), ['Half']);
  await page.getByLabel('Message').fill('Go on');
  first.child.kill('SIGKILL');
  await sees(page, 'The server does not answer');

  const second = await serve(host, new URL(first.link).port);
  await sees(page, 'The server refused this token');
  const other = await page.context().newPage();
  await other.goto(second.link);
  await other.close();
  await sees(page, 'Turn interrupted');
  expect(await page.getByLabel('Message').inputValue()).toBe('Go on');
  await say(page, 'Go on');
  await sees(page, 'Back.');
  await reads(page.locator('.said'), ['Go', 'Go on']);
});

test('the demo opens a browser by a one-use address, leads to a passing test, and leaves nothing behind', async () => {
  const host = await offlineHost();
  const BROWSER = host.write('browser', `#!/bin/sh\necho "$1" > '${host.root}/opened'\n`, 0o755);
  const demo = host.launch([process.execPath, join(checkout, 'docs/examples/demo/console.js')], {
    terminal: true,
    env: { TMPDIR: host.outside, BROWSER },
  });
  const link = await linkOf(demo);
  await expect.poll(() => host.read('opened'), { timeout: 30_000 }).toMatch(/^http.*\n/);
  const launch = () => fetch(host.read('opened').trim(), { redirect: 'manual' });
  expect((await launch()).headers.get('location')).toBe(link);
  expect((await launch()).status).toBe(401);
  const page = await open(link);
  await page.getByRole('link', { name: /Inbox/ }).click();
  for (const subject of ['.sort((a, b) => a - b)', 'node median.test.js', 'Raise the budget', 'Release 1.0']) {
    const card = page.locator('.request', { hasText: subject });
    await button(card, 'Approve').click();
    await card.waitFor({ state: 'detached' });
  }
  await page.getByRole('link', { name: 'Spending' }).click();
  await sees(page.getByRole('link', { name: 'Tidy up' }), /^Until .*\d/);
  await page.getByRole('link', { name: 'Workflows' }).click();
  await sees(page.getByRole('link', { name: 'release-1.0' }), /checking|released/);
  await page.getByRole('link', { name: 'Sessions' }).click();
  await page.getByRole('link', { name: 'Fix the median' }).click();
  await sees(page, 'The test passes');
  await page.getByRole('link', { name: 'Changes' }).click();
  await sees(page.locator('.changes .added'), '.sort((a, b) => a - b)');
  demo.type('\x03');
  expect((await demo.done).code).toBe(0);
  const left = readdirSync(host.outside, { recursive: true });
  expect(left.filter((path) => path !== `reins-${process.getuid()}`)).toEqual([]);
});
