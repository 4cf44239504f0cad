import { expect, test } from 'vitest';
import { gate, MAKE } from '../support/scripted.js';
import { button, reads, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

const command = (command) => ({ tool: 'shell', action: { type: 'command', command } });

test('an approval spells out what could not be seen, and a denial carries its reason', async () => {
  const edit = { tool: 'ed\u200bit', action: { type: 'edit', paths: ['a\u202etxt.sh'], diff: '+x\u2066y\r\n' } };
  const { page, start, go, agent } = await consoleOn([[command('ls\u001b[2K \u{e0041}\nrm x'), edit]]);
  await (await start()).send('Go');
  await go('inbox');
  await reads(page.locator('.request > pre'), ['ls<U+001B>[2K <U+E0041>\nrm x']);
  await expect.poll(() => page.title()).toBe('(1) Reins');
  await page.getByLabel('Reason for denying').fill('Too sly');
  await button(page, 'Deny').click();
  await reads(page.locator('.request .exact'), ['ed<U+200B>it', 'a<U+202E>txt.sh', '+x<U+2066>y<U+000D>']);
  expect(agent.replies).toEqual([{ type: 'deny', reason: 'Too sly' }]);
});

test('a grant for the session covers the next call, and the second click of a double click decides nothing', async () => {
  const { page, start, go, agent } = await consoleOn([[MAKE, MAKE, command('make clean')]]);
  const turn = await (await start()).send('Go');
  await go('inbox');
  await button(page, 'Allow this command for the session').click();
  await sees(page, 'make clean');
  await button(page, 'Approve').dispatchEvent('click', { detail: 2 });
  await button(page, 'Deny').click();
  await turn.outcome();
  expect(agent.replies.map(({ type }) => type)).toEqual(['approve', 'approve', 'deny']);
});

test('questions take options and text, and an empty answer is refused without losing the request', async () => {
  const options = [{ label: 'Red' }, { label: 'Blue' }];
  const questions = ['walls', 'doors', 'roof'].map((id) => ({
    id,
    text: id,
    options,
    multiple: id === 'roof',
    freeText: true,
  }));
  const answered = gate();
  const prompt = async (turn) => void turn.ask({ kind: 'question', questions }, async (reply) => answered.open(reply));
  const { page, start, go } = await consoleOn(undefined, { adapter: { open: async () => ({ prompt, cancel() {} }) } });
  await (await start()).send('Go');
  await go('inbox');
  await button(page, 'Answer').click();
  await reads(page.getByRole('alert'), Array(3).fill('This question needs an answer.'));
  const field = (name, label) => page.getByRole('group', { name }).getByLabel(label);
  await field('walls', 'Another answer').fill('Green');
  await field('walls', 'Blue').check();
  await field('doors', 'Red').check();
  await field('doors', 'Another answer').fill('Oak');
  for (const colour of ['Red', 'Blue']) await field('roof', colour).check();
  await field('roof', 'Another answer').fill('Slate');
  await button(page, 'Answer').click();
  expect((await answered.step.until).answers).toEqual({ walls: 'Blue', doors: 'Oak', roof: ['Red', 'Blue', 'Slate'] });
});

test("a program's question shows its title and body as text, with no link and nothing for the session", async () => {
  const { page, runtime, go } = await consoleOn();
  const { response } = await runtime.ask({
    title: 'Ship\u202e it?',
    body: '<b>Step</b> one\nStep two',
    id: 'w%3a;:ask:1',
  });
  await go('inbox');
  await reads(page.locator('.request .exact'), ['Ship<U+202E> it?', '<b>Step</b> one\nStep two']);
  await reads(page.locator('.inbox-item :is(a, button)'), ['Approve', 'Deny']);
  await button(page, 'Approve').click();
  expect(await response).toEqual({ type: 'approve' });
  await go(`sessions/${encodeURIComponent('w%3a;:ask:1')}`);
  await sees(page, 'Approved');
  await sees(page.locator('h1'), 'Ship');
  expect(await page.getByLabel('Message').count()).toBe(0);
});

test('a full inbox shows its oldest requests, and the rest on demand', async () => {
  const { page, runtime, go } = await consoleOn([]);
  for (let count = 0; count < 51; count++) (await runtime.ask({ title: `Question ${count}` })).response.catch(() => {});
  await go('inbox');
  await button(page, 'Show later requests').waitFor();
  expect(await page.locator('.inbox-item').count()).toBe(50);
  await expect.poll(() => page.title()).toBe('(50+) Reins');
  await button(page, 'Show later requests').click();
  await sees(page, 'Question 50');
  await expect.poll(() => page.title()).toBe('(51) Reins');
});
