import { consoleLink } from 'agent-reins/console';
import { expect, test } from 'vitest';
import { piece } from '../runtime/http/support.js';
import { firstOf } from '../support/puppet.js';
import { gate, MAKE } from '../support/scripted.js';
import { button, reads, say, sees, serveConsole, useBrowser } from './support.js';

const { open, consoleOn } = useBrowser();

const asksFor = (command) => ({ tool: 'shell', action: { type: 'command', command } });
const asked = async (session, prompt) => (await firstOf((await session.send(prompt)).events(), 'request.created')).data;
const box = (page) => page.getByLabel('Message');
const isEmptied = (page) => expect.poll(() => box(page).inputValue(), { timeout: 30_000 }).toBe('');

/** The server gets the next call of a route, and the page no reply. */
const loseReply = (page, url) => page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });

/** Holds the next POST to a route until the gate opens. `arrived` resolves once the page has sent it. */
async function holdPost(page, url) {
  const [held, arrived] = [gate(), gate()];
  await page.route(url, async (route) => {
    if (route.request().method() === 'POST') {
      arrived.open();
      await held.step.until;
    }
    await route.continue();
  });
  return { open: held.open, arrived: arrived.step.until };
}

test('a new card goes last, and one that slides under the pointer takes no click until it has rested', async () => {
  const { page, start, go, runtime, agent } = await consoleOn(asksFor);
  const [older, newer] = [await start(), await start()];
  const top = await asked(newer, 'ls');
  await page.clock.install();
  await page.reload();
  await go('inbox');
  await reads(page.locator('.request > pre'), ['ls']);
  await asked(older, 'rm -r data');
  await reads(page.locator('.request > pre'), ['ls', 'rm -r data']);
  await page.locator('[data-moved]').first().waitFor({ state: 'detached' });
  await button(page, 'Approve').first().hover();

  // With the page's timers stopped, the click comes at once after the move however slow the machine is.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 10_000);
  await runtime.respond(top.id, { type: 'deny' });
  await expect
    .poll(
      async () => {
        await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
        return page.locator('.message code').allInnerTexts();
      },
      { timeout: 30_000 },
    )
    .toEqual(['ls']);
  await sees(page.getByRole('alert'), 'This request was denied elsewhere');
  const { x, y } = await button(page, 'Approve').boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await page.clock.resume();
  await button(page, 'Deny').click();
  await sees(page, 'Nothing is waiting');
  expect(agent.replies.map(({ type }) => type)).toEqual(['deny', 'deny']);
});

test('a denial that loses to an approval in another tab says so, on every page, until it is dismissed', async () => {
  const { page, start, go, agent } = await consoleOn([MAKE]);
  await asked(await start(), 'Go');
  await go('inbox');
  const denial = await holdPost(page, '**/response');
  await button(page, 'Deny').click();
  await denial.arrived;
  const other = await page.context().newPage();
  await other.goto(page.url());
  await button(other, 'Approve').click();
  await sees(other, 'Nothing is waiting');
  denial.open();
  const words = 'Your denial had no effect. This request was approved elsewhere, so the work has gone ahead.';
  await sees(page.getByRole('alert').filter({ hasText: 'make' }), words);
  await page.getByRole('link', { name: 'Open the session' }).click();
  await sees(page, 'Turn completed');
  await button(page, 'Dismiss').click();
  await reads(page.getByRole('alert'), []);
  expect([agent.replies, await other.getByRole('alert').count()]).toEqual([[{ type: 'approve' }], 0]);
});

test("another owner's link, a bad link and a revoked token leave nothing of the last owner's on show", async () => {
  const owners = new Map([
    ['token-of-ada', { owner: 'ada' }],
    ['token-of-bob', { owner: 'bob' }],
  ]);
  const script = (prompt) => (prompt === 'Go' ? [piece("Ada's words"), { hang: true }] : asksFor("Bob's command"));
  const { server, as } = await serveConsole(script, { http: { authorize: (token) => owners.get(token) } });
  const [ada, bob] = [as('token-of-ada'), as('token-of-bob')];
  const { id } = await ada.start();
  await ada.prompt(id);
  await bob.prompt((await bob.start()).id, 'Ask');
  const page = await open(consoleLink(server.url, 'token-of-ada'));
  await page.locator('.session-item').click();
  await sees(page, "Ada's words");
  await box(page).fill('A secret draft');

  await page.goto(consoleLink(server.url, 'made-up'));
  await sees(page.getByRole('alert'), 'refused the token in that link');
  await page.route('**/options', (route) =>
    route.request().headers().authorization.endsWith('unheard') ? route.abort() : route.continue(),
  );
  await page.goto(consoleLink(server.url, 'unheard'));
  await sees(page.getByRole('alert'), 'did not confirm that link');
  await sees(page, 'Signed in as ada');
  expect(await box(page).inputValue()).toBe('A secret draft');

  const streamEnded = page.waitForEvent('requestfailed', (request) => request.url().includes('/events'));
  await page.goto(consoleLink(server.url, 'token-of-bob'));
  await sees(page, 'Signed in as bob');
  await streamEnded;
  await sees(page.locator('.session-item'), 'Needs you');
  expect(await page.content()).not.toMatch(/Ada's words|that link/);
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('secret');

  await page.getByRole('link', { name: /Inbox/ }).click();
  await sees(page, "Bob's command");
  owners.delete('token-of-bob');
  await sees(page, 'The server refused this token');
  await page.context().setOffline(true);
  for (let polls = 0; polls < 2; polls++) await page.waitForEvent('requestfailed', (one) => /options/.test(one.url()));
  await sees(page, 'The server refused this token');
  expect(await page.content()).not.toMatch(/Bob's command|Signed in/);
});

test('a message whose reply was lost reaches the agent once, though the turn has begun or ended since', async () => {
  const working = gate();
  const { page, start, show, agent } = await consoleOn((prompt) => (prompt === 'Once' ? working.step : 'Done.'));
  await show(await start());
  await loseReply(page, '**/turns');
  await say(page, 'Once');
  await sees(page, 'This may have arrived');
  await button(page, 'Cancel turn').waitFor();
  // Unlike a key, a click waits until the box takes another message.
  await button(page, 'Send').click({ trial: true });
  await box(page).press('Enter');
  await isEmptied(page);
  await reads(page.locator('.composer .note'), []);

  await loseReply(page, '**/steer');
  await box(page).fill('Use tabs');
  await button(page, 'Steer').click();
  await sees(page, 'This may have arrived');
  working.open();
  await sees(page, 'Turn completed');
  await page.reload();
  await sees(page, 'This may have arrived');
  await box(page).press('Enter');
  await isEmptied(page);
  expect(agent.prompts).toEqual(['Once', 'Use tabs']);
});

test('Cancel during a start sends no prompt and leaves no session, and once the prompt is out it stops the agent', async () => {
  const { page, go, agent, runtime, launches } = await consoleOn([{ hang: true }], { http: { agents: ['scripted'] } });
  const cancelDuring = async (url) => {
    const call = await holdPost(page, url);
    await button(page, 'Start').click();
    await call.arrived;
    await page.getByRole('link', { name: 'Cancel' }).click();
    await page.getByLabel('Search').waitFor();
    call.open();
  };
  await go('new');
  await page.getByLabel('Prompt').fill('Drop the table');
  await Promise.all([
    page.waitForResponse((reply) => reply.request().method() === 'DELETE'),
    cancelDuring('**/sessions'),
  ]);
  expect([launches.length, agent.prompts, await runtime.listSessions()]).toEqual([1, [], []]);

  await go('new');
  await cancelDuring('**/turns');
  await sees(page.getByRole('alert'), 'The agent is stopped, but it may have begun');
  expect(await runtime.listSessions()).toMatchObject([{ state: 'closed', title: 'Drop the table' }]);
  expect(page.url()).toMatch(/#\/sessions$/);
});
