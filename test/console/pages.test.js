import { expect, test } from 'vitest';
import { TOKEN } from '../runtime/http/support.js';
import { scratch } from '../support/puppet.js';
import { MAKE } from '../support/scripted.js';
import { button, PHONE, reads, sees, serveConsole, useBrowser } from './support.js';

const { open, consoleOn } = useBrowser();

test('without a token the page asks for one, takes a pasted link, keeps it over a stale one, and forgets it on signing out', async () => {
  const { server } = await serveConsole(undefined, { http: { basePath: '/v1/agents' } });
  const page = await open(`${server.url}/#/inbox`);
  for (const [given, words] of [
    ['not a tökén', 'That is no token'],
    ['a-wrong-token', 'The server refused'],
    [` ${server.url}/#token=${TOKEN} `, 'Nothing is waiting'],
  ]) {
    await page.getByLabel('Link or token').fill(given);
    await button(page, 'Sign in').click();
    await sees(page, words);
  }
  await Promise.all([page.waitForResponse((reply) => reply.status() === 401), page.goto(`${server.url}/#token=stale`)]);
  await page.reload();
  await sees(page, 'Nothing is waiting');
  await button(page, 'Sign out').click();
  await page.reload();
  await button(page, 'Sign in').waitFor();
});

test('an agent is added with a key, offered for a session, and removed', async () => {
  const { page, go, launches } = await consoleOn(undefined, { stateDir: scratch(), http: { manageAgents: true } });
  await go('agents');
  await page.getByLabel('Name').fill('team/one');
  await page.getByLabel('Type').selectOption('claude');
  expect(await page.getByText('a home of its own').count()).toBe(1);
  await page.getByLabel('Account').selectOption('apiKey');
  await page.locator('[name=secret]').fill('made-up-key');
  await button(page, 'Add agent').click();
  await sees(page.getByRole('listitem').filter({ hasText: 'team/one' }), 'API key');
  expect(await page.locator('[name=secret]').inputValue()).toBe('');

  await page.getByLabel('Name').fill('team/one');
  await page.getByLabel('Type').selectOption('scripted');
  await button(page, 'Add agent').click();
  await sees(page.getByRole('alert'), 'already');
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Remove team/one').click();
  await button(page, 'Remove team/one').waitFor({ state: 'detached' });
  await page.getByLabel('Model').fill('big');
  await button(page, 'Add agent').click();
  await button(page, 'Remove team/one').waitFor();

  await go('new');
  await page.getByLabel('Agent').selectOption('team/one');
  await button(page, 'Start').click();
  await sees(page, 'Nothing has been said yet');
  expect(launches[0].settings.model).toBe('big');
});

test('a refused start keeps the form, and a session can be closed and deleted', async () => {
  const { page, go, runtime } = await consoleOn([{ fail: 'rate_limit' }]);
  await sees(page, 'No sessions yet');
  await go('new');
  await page.getByLabel('Agent').selectOption('scripted');
  await page.getByLabel('Prompt').fill('Go');
  await page.getByLabel('Folder').fill('missing');
  await button(page, 'Start').click();
  await sees(page.getByRole('alert'), "outside this server's roots");
  await page.getByLabel('Folder').clear();
  await button(page, 'Start').click();
  await sees(page, 'Turn failed');
  const link = page.url();
  await button(page, 'Close').click();
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Delete').click();
  await sees(page, 'No sessions yet');
  expect(await runtime.listSessions()).toEqual([]);
  await page.goto(link);
  await sees(page, 'There is no such session');
});

test('older sessions are a click away, and a request of one of them is in the inbox', async () => {
  const { page, start, go } = await consoleOn([MAKE]);
  const turn = await (await start({ metadata: { title: 'Oldest' } })).send('Go');
  await sees(page, 'Needs you');
  for (let count = 0; count < 50; count++) await start();
  await button(page, 'Show older sessions').waitFor();
  await go('inbox');
  await sees(page, 'Oldest');
  await turn.cancel();
  await go('sessions');
  await button(page, 'Show older sessions').click();
  await expect.poll(() => page.getByRole('listitem').count(), { timeout: 30_000 }).toBe(51);
});

test('the keyboard alone starts a session and approves its request', async () => {
  const { page } = await consoleOn([[MAKE, 'Built.']], { http: { agents: ['scripted'] } });
  const press = async (target, key) => {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((one) => one === document.activeElement)); tabs++) {
      expect(tabs).toBeLessThan(12);
      await page.keyboard.press(key);
    }
    await page.keyboard.press('Enter');
  };
  await press(page.getByRole('link', { name: 'New session' }), 'Tab');
  await page.getByLabel('Prompt').waitFor();
  await page.keyboard.type('Build\n');
  await press(button(page, 'Approve'), 'Shift+Tab');
  await sees(page, 'Built.');
  await reads(page.locator('.scroller:focus .turn-end'), ['Turn completed']);
});

test('at phone width no page is wider than the screen', async () => {
  const long = 'x'.repeat(300);
  const usage = {
    emit: { type: 'usage', data: { inputTokens: 123_400, outputTokens: 45_600, cachedInputTokens: 0, costUsd: 0.05 } },
  };
  const script = [
    [usage, `${long}\n\n\`\`\`\n${long}\n\`\`\``, { tool: long, action: { type: 'command', command: long } }],
  ];
  const { page, start, go } = await consoleOn(script, { browser: PHONE, http: { manageAgents: true } });
  const session = await start({ metadata: { title: long } });
  await session.send(long);
  const landmarks = {
    sessions: '.session-item',
    new: 'form',
    inbox: '.request',
    agents: '.list',
    [`sessions/${session.id}`]: '.row .request',
    [`sessions/${session.id}/machines`]: '.steps',
  };
  for (const [path, landmark] of Object.entries(landmarks)) {
    await go(path);
    await page.locator(landmark).waitFor();
    const excesses = await page
      .locator('body, main, .list, .row')
      .evaluateAll((all) => all.map((one) => one.scrollWidth - one.clientWidth));
    expect(Math.max(...excesses), path).toBe(0);
  }
});

test("the theme is the system's until it is switched, and then lasts", async () => {
  const { page } = await consoleOn(undefined, { browser: { colorScheme: 'dark' } });
  const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  expect(await red()).toBeLessThan(50);
  await button(page, 'Switch theme').click();
  await page.reload();
  await expect.poll(red).toBeGreaterThan(200);
});

test('a session that waits for a usage limit says so, and Enter queues a prompt', async () => {
  const { page, start, show } = await consoleOn([{ fail: 'usage_limit' }]);
  const session = await start({ onUsageLimit: 'wait' });
  await session.send('Go');
  await sees(page, 'Usage limit');
  await show(session);
  await page.getByPlaceholder('Queue a prompt…').fill('Next');
  await page.keyboard.press('Enter');
  await button(page, 'Withdraw').waitFor();
});
