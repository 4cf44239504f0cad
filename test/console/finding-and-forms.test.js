import { expect, test } from 'vitest';
import { copiesOf } from '../support/crowd.js';
import { newStore, scratch } from '../support/puppet.js';
import { gate, MAKE, scripted } from '../support/scripted.js';
import { outsider } from '../support/stores.js';
import { button, PHONE, reads, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

const TITLE =
  'Rename the payment provider in the checkout service, and bring all its tests and its documentation along';

test('among 300 sessions on a phone, a search and a filter find one, its title is whole, and Back keeps the place', async () => {
  const [store, cwd] = [newStore(), scratch()];
  const seeding = await scripted([], { store, cwd });
  await seeding.start({ id: 'wanted', metadata: { title: TITLE } });
  await seeding.start({ id: 'filler' });
  await seeding.runtime.close();
  await (await outsider(store))(copiesOf('filler', 297)[0]);
  const { page, start } = await consoleOn([MAKE], { store, cwd, browser: PHONE });
  await (await start({ metadata: { title: 'Asking' } })).send('Go');
  const titles = page.locator('.session-title');
  const counts = (count) => expect.poll(() => titles.count(), { timeout: 30_000 }).toBe(count);

  await counts(50);
  await page.getByLabel('Status').selectOption('Needs you');
  await reads(titles, ['Asking']);
  await page.getByLabel('Search').fill('checkout PAYMENT');
  await sees(page, 'No session matches');
  await page.getByLabel('Status').selectOption('Any status');
  await reads(titles, [TITLE]);
  expect(await titles.evaluate((one) => one.scrollHeight - one.clientHeight + one.scrollWidth - one.clientWidth)).toBe(
    0,
  );
  await page.getByLabel('Run by').selectOption('claude');
  await page.getByRole('link', { name: 'show all sessions' }).click();
  await counts(50);

  await page.getByLabel('Search').fill('filler-');
  await button(page, 'Show older sessions').click();
  await counts(100);
  const chosen = titles.nth(70);
  await chosen.evaluate((one) => one.scrollIntoView({ block: 'center' }));
  const place = await chosen.boundingBox();
  await chosen.click();
  await page.getByLabel('Message').waitFor();
  await page.goBack();
  await counts(100);
  expect([await chosen.boundingBox(), await page.getByLabel('Search').inputValue()]).toEqual([place, 'filler-']);
});

test('drafts of a new session, an answer and a reason outlast Back and a reload, but not signing out', async () => {
  const questions = [{ id: 'q', text: 'Colour?', options: [{ label: 'Red' }], multiple: true, freeText: true }];
  const { page, go, runtime } = await consoleOn();
  for (const ask of [{ title: 'Paint', questions }, { title: 'Ship' }])
    (await runtime.ask(ask)).response.catch(() => {});
  await go('inbox');
  await page.getByLabel('Red').check();
  await page.getByLabel('Another answer').fill('Teal');
  await page.getByLabel('Reason for denying').fill('Too soon');
  await go('new');
  await page.getByLabel('Prompt').fill('A long thought');
  await page.getByLabel('Agent').selectOption('scripted');
  await page.getByLabel('Permissions').selectOption('read-only');
  const valuesOf = (...labels) => Promise.all(labels.map((label) => page.getByLabel(label).inputValue()));

  await page.goBack();
  expect(await valuesOf('Another answer', 'Reason for denying')).toEqual(['Teal', 'Too soon']);
  expect(await page.getByLabel('Red').isChecked()).toBe(true);
  await page.goForward();
  await page.reload();
  await sees(page, 'All else is refused');
  expect(await valuesOf('Prompt', 'Agent', 'Permissions')).toEqual(['A long thought', 'scripted', 'read-only']);
  await button(page, 'Start').click();
  await sees(page, 'Turn completed');
  await go('new');
  expect(await valuesOf('Prompt')).toEqual(['']);
  await button(page, 'Sign out').click();
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toMatch(/Teal|Too soon/);
});

test('a form names a refused field in plain words, and stops saying that a server which is back does not answer', async () => {
  const { page, go } = await consoleOn(undefined, { http: { agents: ['scripted'] } });
  await go('new');
  await page.getByLabel('Model').fill('x'.repeat(201));
  await button(page, 'Start').click();
  await reads(page.getByRole('alert'), ['The model can have at most 200 characters.']);
  await page.context().setOffline(true);
  await button(page, 'Start').click();
  await sees(page.getByRole('alert'), 'does not answer');
  await page.context().setOffline(false);
  await sees(page.getByRole('alert'), 'it answers again');
  expect(await page.getByText('does not answer').count()).toBe(0);
});

test('a second Remove during a first is carried out too', async () => {
  const { page, go, runtime } = await consoleOn(undefined, { stateDir: scratch(), http: { manageAgents: true } });
  for (const name of ['one', 'two']) await runtime.agents.save({ name, kind: 'scripted' });
  const slow = gate();
  await page.route('**/agents/one', (route) => slow.step.until.then(() => route.continue()));
  page.on('dialog', (dialog) => dialog.accept());
  await go('agents');
  for (const name of ['one', 'two']) await button(page, `Remove ${name}`).click();
  await button(page, 'Remove two').waitFor({ state: 'detached' });
  slow.open();
  await button(page, 'Remove one').waitFor({ state: 'detached' });
  expect(await runtime.agents.list()).toEqual([]);
});
