import { expect, test } from 'vitest';
import { command } from '../support/rulings.js';
import { button, reads, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

async function offer(page, subject) {
  await reads(page.locator('.request > pre'), [subject]);
  await button(page, 'Always allow…').click();
}

test('the rule on show is the one that is added, and it covers no other arguments', async () => {
  const calls = ['rm -r build', 'rm -r build 2>&1', 'rm -r build src', 'make && make install'];
  const { page, start, go, agent } = await consoleOn([calls.map(command)]);
  await (await start()).send('Go');
  await go('inbox');
  await offer(page, 'rm -r build');
  await reads(page.locator('.rule'), ['allow command: rm -r build']);
  await sees(page, '--max-permissions allow-all');
  await button(page, 'Approve and add the rule').click();
  await reads(page.locator('.request > pre'), ['rm -r build src']);
  await button(page, 'Deny').click();
  await offer(page, 'make && make install');
  await sees(page, 'There is no rule that covers just this');
  expect(agent.replies.map(({ type }) => type)).toEqual(['approve', 'approve', 'deny']);
});

test('a person widens the rule by hand, and a malformed one approves nothing', async () => {
  const calls = ['npm test', 'npm test -- a.js', 'git push'].map(command);
  const { page, start, go, agent } = await consoleOn([calls], { http: { maxPermissions: 'allow-all' } });
  await (await start({ rules: { ask: ['git push *'] } })).send('Go');
  await go('inbox');
  await offer(page, 'npm test');
  await page.getByLabel('Edit it').fill('npm test | tail');
  await button(page, 'Approve and add the rule').click();
  await sees(page.getByRole('alert'), 'A rule is one program');
  expect(agent.replies).toEqual([]);
  await page.getByLabel('Edit it').fill('npm test *');
  await reads(page.locator('.rule'), ['allow command: npm test *']);
  await button(page, 'Approve and add the rule').click();
  await reads(page.locator('.request > pre'), ['git push']);
  expect([agent.replies.length, await button(page, 'Always allow…').count()]).toEqual([2, 0]);
});
