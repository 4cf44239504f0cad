import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { scratch } from '../support/puppet.js';
import { used } from '../support/spending.js';
import { button, reads, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

const spend = used({ inputTokens: 1000, outputTokens: 500 });
const prices = { small: { input: 1000, output: 2000 } };

test('a budget from the form asks in the inbox, and the totals and a shared budget show what was spent', async () => {
  const script = (prompt) => (prompt === 'Spend' ? [spend, { hang: true }] : 'Done.');
  const { page, start, go, runtime } = await consoleOn(script, { prices, stateDir: scratch() });
  await go('new');
  await page.getByLabel('Prompt').fill('Spend');
  await page.getByLabel('Agent').selectOption('scripted');
  await page.getByLabel('Model').fill('small');
  await page.getByLabel('Budget in dollars').fill('1.5');
  await page.getByLabel('Checkpoints').check();
  await button(page, 'Start').click();
  await sees(page, "Raise the session's budget to $3.50?");
  expect(await runtime.listSessions()).toMatchObject([{ checkpoints: true }]);
  await go('inbox');
  await reads(page.locator('.inbox-item .meter'), ['$2.00 of $1.50']);
  await button(page, 'Approve').click();
  await sees(page, 'Nothing is waiting');

  const turn = await (await start({ model: 'small', budget: { id: 'night', usd: 2, onExceeded: 'ask' } })).send(
    'Spend',
  );
  await page.getByRole('link', { name: 'Raise it by another amount' }).click();
  await reads(page.locator('.budget .meter.full'), ['$2.00 of $2.00']);
  await page.getByLabel('New limit in dollars').fill('10');
  await button(page, 'Raise').click();
  await reads(page.locator('.budget .meter'), ['$2.00 of $10.00']);
  expect((await turn.outcome()).status).toBe('completed');
  await page.getByLabel('Period').selectOption('All time');
  await page.getByLabel('Group').selectOption('By model');
  await reads(page.locator('.totals :is(th, td)'), [
    'small',
    '2K in · 1K out',
    '$4.00',
    'Total',
    '2K in · 1K out',
    '$4.00',
  ]);
});

test('a session that waits for a usage limit is listed with the time, until it goes on', async () => {
  const browser = { timezoneId: 'Asia/Tokyo', locale: 'en-GB' };
  const script = [];
  const { page, start, go, clock } = await consoleOn(() => script.shift(), { browser });
  const resetsAt = clock.now() + 3_600_000;
  script.push({ fail: new ReinsError('usage_limit', 'Spent.', { resetsAt }) }, 'Done.');
  await start({ metadata: { title: 'At rest' } });
  await (await start({ onUsageLimit: 'wait', metadata: { title: 'Overnight' } })).send('Go');
  await go('spending');
  const time = new Date(resetsAt).toLocaleTimeString('en-GB', { timeStyle: 'short', timeZone: 'Asia/Tokyo' });
  await reads(page.locator('.item :is(strong, .status)'), ['Overnight', expect.stringMatching(`^Until .*${time}$`)]);
  await clock.advance(3_700_000);
  await sees(page, 'No session waits');
});
