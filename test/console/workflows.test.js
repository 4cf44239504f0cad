import { join } from 'node:path';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { consoleLink } from 'agent-reins/console';
import { expect, test } from 'vitest';
import { setup } from 'xstate';
import { byName } from '../runtime/http/support.js';
import { scratch } from '../support/puppet.js';
import { AWKWARD, startRelease } from '../support/release-workflow.js';
import { gate, scripted } from '../support/scripted.js';
import { button, PHONE, reads, sees, serveConsole, useBrowser } from './support.js';

const { consoleOn, open } = useBrowser();

const isLit = (page, names) =>
  expect.poll(() => page.locator('.chart .name.lit').allTextContents(), { timeout: 30_000 }).toEqual(names);

function reviewMachine({ runtime, cwd }) {
  const turn = (id, onDone) => ({
    invoke: { id, src: 'agent', input: { prompt: `Do ${id}`, sessionId: id === 'docs' ? 'docs' : 'main' }, onDone },
  });
  const region = (id) => ({ initial: 'reading', states: { reading: turn(id, 'passed'), passed: { type: 'final' } } });
  return setup({
    actors: { agent: fromTurn(runtime, { agent: 'scripted', cwd }), ask: fromAsk(runtime) },
  }).createMachine({
    id: 'review',
    initial: 'planning',
    states: {
      planning: turn('plan', 'checking'),
      checking: {
        type: 'parallel',
        states: { code: region('code'), docs: { id: '<b>"', ...region('docs') } },
        onDone: 'confirming',
      },
      confirming: { invoke: { id: 'confirm', src: 'ask', input: { title: 'Merge it?' }, onDone: 'merged' } },
      merged: { type: 'final' },
    },
  });
}

test('a workflow of another runtime is drawn live, a state leads to its turn, and its question leads back', async () => {
  const [store, cwd, held] = [join(scratch(), 'agents.db'), scratch(), gate()];
  const { page, go } = await consoleOn([], { store, cwd });
  const long = Array.from({ length: 40 }, (_, index) => `Finding ${index}`);
  const answers = { 'Do plan': ['The plan'], 'Do code': [...long, held.step], 'Do docs': ['Fine'] };
  const program = await scripted((prompt) => answers[prompt], { store, cwd });
  await startWorkflow(program.runtime, reviewMachine(program), { id: AWKWARD });

  await page.getByRole('link', { name: 'Workflows' }).click();
  await page.getByRole('link', { name: AWKWARD }).click();
  await isLit(page, ['checking', 'code', 'reading', 'docs', 'passed']);
  await sees(page, 'checking.code.reading & checking.docs.passed');
  await sees(page.getByLabel('Steps'), 'Working');
  await page.getByRole('link', { name: 'The latest turn of planning' }).click();
  await expect.poll(() => isInView(page, 'The plan'), { timeout: 30_000 }).toBe(true);
  await page.getByRole('link', { name: `Workflow ${AWKWARD}` }).click();

  held.open();
  await isLit(page, ['confirming']);
  await go('inbox');
  await sees(page, 'Merge it?');
  await page.getByRole('link', { name: `Workflow ${AWKWARD}` }).click();
  await isLit(page, ['confirming']);
  await button(page, 'Approve').click();
  await isLit(page, ['merged']);
  await program.runtime.close();
  await page.reload();
  await isLit(page, ['merged']);
  await sees(page, 'Completed');
  expect((await page.getByLabel('Steps').locator('strong').allInnerTexts()).toSorted()).toEqual([
    'checking.code.reading',
    'checking.docs.reading',
    'confirming',
    'planning',
  ]);
});

async function isInView(page, text) {
  const [box, frame] = await Promise.all(
    [page.getByText(text), page.getByLabel('Transcript', { exact: true })].map((one) => one.boundingBox()),
  );
  return box.y >= frame.y && box.y < frame.y + frame.height;
}

test('on a phone, an owner sees only their own workflows, suspended or failed, and cancels one', async () => {
  const host = await serveConsole(undefined, { http: { authorize: byName } });
  (await startRelease(host, 'paused', { owner: 'ada-lovelace' })).actor.stop();
  (await startRelease(host, 'broken', { owner: 'ada-lovelace' })).actor.send({ type: 'break' });
  await startRelease(host, 'of-bob', { owner: 'bob' });
  const page = await open(consoleLink(host.server.url, 'ada-lovelace'), PHONE);
  const go = (path) => page.goto(`${host.server.url}/#/${path}`);
  await page.getByRole('link', { name: 'Workflows' }).click();
  await reads(page.locator('.item'), [expect.stringMatching(/broken|paused/), expect.stringMatching(/broken|paused/)]);
  await page.getByLabel('Show').selectOption('Failed');
  await reads(page.locator('.item strong'), ['broken']);
  await page.getByRole('link', { name: 'broken' }).click();
  await sees(page, 'It failed with timeout');
  await go('workflows/of-bob');
  await sees(page, 'There is no such workflow');

  await go('workflows/paused');
  await sees(page, 'No process runs this workflow');
  await isLit(page, ['confirming']);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Cancel workflow').click();
  await reads(page.locator('.title .status'), ['Cancelled']);
  await reads(page.locator('.request'), []);
});
