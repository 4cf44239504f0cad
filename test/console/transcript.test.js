import { join } from 'node:path';
import { withConsole } from 'agent-reins/console';
import { listen } from 'agent-reins/http';
import { expect, onTestFinished, test } from 'vitest';
import { piece } from '../runtime/http/support.js';
import { scratch } from '../support/puppet.js';
import { gate, MAKE } from '../support/scripted.js';
import { longTurn } from './long-turn.js';
import { button, messages, PHONE, reads, say, sees, serveConsole, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

const portOf = ({ url }) => Number(new URL(url).port);

test("Markdown is rendered, and nothing in an agent's text becomes markup, an image or a script's link", async () => {
  const markup = '<img src="/seen" onerror="document.title=1"><script>document.title=1</script>';
  const text = `**bold** &amp; \`code\`\n\n| a |\n|--:|\n| b |\n\n${markup}\n\n![cat](http://127.0.0.1:9/cat.png) [run](javascript:void(0))`;
  const { page, start, show } = await consoleOn([
    [text, { tool: markup, action: { type: 'command', command: markup } }],
  ]);
  const session = await start({ metadata: { title: markup } });
  await session.send(markup);
  await show(session);
  await reads(page.locator('.request > pre'), [markup]);
  await reads(messages(page).locator('strong, code, td'), ['bold', 'code', 'b']);
  await sees(messages(page), 'bold & code');
  await sees(messages(page), markup);
  await reads(messages(page).locator('a'), ['[image: cat]']);
  expect(await page.locator('main :is(img, script)').count()).toBe(0);
});

test('a list keeps its numbers, and Markdown that nests without end is shown as text', async () => {
  const deep = [`${'*'.repeat(20_000)}x${'*'.repeat(20_000)}`, `${'>'.repeat(500)} kept`];
  const { page, start, show } = await consoleOn([[...deep, '1. one\n\nthen\n\n7. seven']]);
  const session = await start();
  await (await session.send('Go')).outcome();
  await show(session);
  await reads(messages(page).locator('pre'), deep);
  expect(await page.locator('ol').evaluateAll((lists) => lists.map(({ start }) => start))).toEqual([1, 7]);
});

test('a stream that goes silent is opened again from where it was', async () => {
  const { page, start, show } = await consoleOn();
  await page.clock.install();
  await page.reload();
  await show(await start());
  await sees(page, 'Nothing has been said yet');
  const again = page.waitForRequest(/events\?after=\d+/);
  await page.clock.fastForward(41_000);
  await again;
  await say(page, 'Go');
  await reads(messages(page), ['Done.']);
});

test('a turn is steered, queued behind and cancelled', async () => {
  const { page, start, show, agent } = await consoleOn([[piece('Working'), { hang: true }], 'Second.']);
  await show(await start());
  await sees(page, 'Nothing has been said yet');
  await say(page, 'First');
  await button(page, 'Steer').waitFor();
  await say(page, 'Faster');
  await reads(page.locator('.said'), ['First', 'Steered\nFaster']);
  await expect.poll(() => page.getByLabel('Message').inputValue()).toBe('');
  await page.getByLabel('Message').fill('Then this');
  await button(page, 'Queue').click();
  await sees(page.locator('.said'), 'Then this');
  await button(page, 'Cancel turn').click();
  await reads(page.locator('.turn-end'), ['Turn cancelled', 'Turn completed']);
  expect(agent.prompts).toEqual(['First', 'Then this']);
});

test('a prompt whose answer was lost stays in the box, and sending it again starts no second turn', async () => {
  const { page, start, show, agent } = await consoleOn(() => 'Done.');
  await show(await start());
  await page.route('**/turns', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await say(page, 'Once');
  await sees(page.getByRole('alert'), 'reply was lost');
  await sees(page, 'Turn completed');
  await button(page, 'Send').click();
  await expect.poll(() => page.getByLabel('Message').inputValue(), { timeout: 30_000 }).toBe('');
  expect(agent.prompts).toEqual(['Once']);
});

test('text that streams while the connection is down, or the tab is hidden, arrives once', async () => {
  const [away, hidden] = [gate(), gate()];
  const script = [[piece('a'), away.step, piece('b'), hidden.step, piece('c'), { hang: true }]];
  const { page, start, show, server, handler } = await consoleOn(script);
  const session = await start();
  await session.send('Go');
  await show(session);
  await reads(messages(page), ['a']);
  await server.close();
  await sees(page, 'The server does not answer');
  away.open();
  const again = await listen(withConsole(handler), { port: portOf(server) });
  onTestFinished(() => again.close());
  await reads(messages(page), ['ab']);
  await reads(page.locator('.banner'), []);

  const hide = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await Promise.all([page.waitForEvent('requestfailed', (request) => request.url().includes('/events')), hide(true)]);
  hidden.open();
  await Promise.all([page.waitForRequest(/events\?after=\d+/), hide(false)]);
  await reads(messages(page), ['abc']);
});

test('with a fixed token the page rides out a restart, and the request that it parked can be approved', async () => {
  const shared = { store: join(scratch(), 'agents.db'), cwd: scratch() };
  const { page, start, show, server, runtime } = await consoleOn([['Building.', MAKE]], shared);
  const session = await start();
  await session.send('Build');
  await show(session);
  await button(page, 'Approve').waitFor();
  await server.close();
  await runtime.close();
  const { agent } = await serveConsole([[MAKE, 'Built.']], { ...shared, port: portOf(server) });
  await sees(page, 'Turn interrupted');
  await page.getByRole('link', { name: /Inbox/ }).click();
  await sees(page.locator('.inbox-item'), 'Parked');
  await button(page, 'Approve').click();
  await sees(page, 'Nothing is waiting');
  await page.goBack();
  await reads(messages(page), ['Building.', 'Built.']);
  expect(agent.replies).toEqual([{ type: 'approve' }]);
});

const isInView = (page, text) =>
  expect
    .poll(
      () =>
        page
          .locator('.scroller')
          .getByText(text, { exact: true })
          .evaluate((element) => {
            const [own, frame] = [element, element.closest('.scroller')].map((one) => one.getBoundingClientRect());
            return own.top >= frame.top && own.bottom <= frame.bottom;
          }),
      { timeout: 30_000 },
    )
    .toBe(true);

test('of 10,000 rows few are in the document, and the view follows the end only while the reader is there', async () => {
  const more = gate();
  const lines = Array.from({ length: 60 }, (_, n) => piece(`Line ${n}\n\n`));
  const { page, start, show } = await consoleOn([longTurn(10_000), [...lines, more.step, 'Later.']]);
  const session = await start();
  await (await session.send('Go')).outcome();
  await show(session);
  await isInView(page, 'The end.');
  expect(await page.locator('.row').last().getAttribute('data-index')).toBe('9999');
  expect(await page.locator('.row').count()).toBeLessThan(50);

  await page.getByLabel('Message').fill('A draft\n'.repeat(8));
  await isInView(page, 'The end.');
  const turn = await session.send('More');
  await isInView(page, 'Line 59');
  await page.getByRole('region', { name: 'Transcript' }).press('Home');
  await isInView(page, 'Go');
  more.open();
  await turn.outcome();
  await button(page, 'Send').waitFor();
  await isInView(page, 'Go');
  await button(page, 'Jump to the latest').click();
  await isInView(page, 'Later.');
}, 180_000);

test('the view follows a turn above a prompt that waits, and is at the end when a phone comes back to it', async () => {
  const [first, second] = [gate(), gate()];
  const many = (name) => Array.from({ length: 25 }, (_, n) => `${name} ${n}\n\nand a second paragraph`);
  const script = [[first.step, ...many('Early'), second.step, ...many('Late'), MAKE]];
  const { page, start, show } = await consoleOn(script, { browser: PHONE });
  const session = await start();
  await session.send('Go');
  await session.send('Next', { whenBusy: 'queue' });
  await show(session);
  await isInView(page, 'Next');
  first.open();
  await isInView(page, 'Early 24');
  await isInView(page, 'Withdraw');

  await page.getByRole('link', { name: 'Machines' }).click();
  second.open();
  await sees(page.locator('.picker'), 'awaitingInput');
  await page.getByRole('link', { name: 'Transcript' }).click();
  await isInView(page, 'Withdraw');
});

test('a call that awaits approval is not shown as running, and the decision names its file', async () => {
  const { page, start, show, cwd } = await consoleOn(() => [
    { tool: 'Write', action: { type: 'edit', paths: [join(cwd, 'notes.md')] } },
  ]);
  const session = await start();
  await session.send('Go');
  await show(session);
  await reads(page.locator('.row .status'), ['Awaits approval']);
  await button(page, 'Approve').click();
  await sees(page.locator('summary', { hasText: 'Approved' }), 'notes.md');
});
