import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { firstOf, newStore, RUN_COMMAND, scratch } from '../support/puppet.js';
import { gate, MAKE, scripted } from '../support/scripted.js';
import { button, reads, say, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

const QUEUE = { whenBusy: 'queue' };
const conversation = (page) => page.locator('.said, .row > .markdown');

/** The console of a new server, after one that closed while a request waited in the session `s`. */
async function afterRestart(script, queued = []) {
  const shared = { store: newStore(), cwd: scratch() };
  const first = await scripted([MAKE], shared);
  const folder = mkdtempSync(join(shared.cwd, 'project-'));
  const session = await first.start({ id: 's', cwd: folder });
  await firstOf((await session.send('Build')).events(), 'request.created');
  for (const prompt of queued) await session.send(prompt, QUEUE);
  await first.runtime.close();
  const host = await consoleOn(script, shared);
  await host.show(session);
  return { ...host, folder };
}

test('a queued prompt is marked, can be withdrawn, and ends above its own answer, as a dropped steer is marked', async () => {
  const held = gate();
  const { page, start, show } = await consoleOn([
    ['A1', held.step, 'A2'],
    ['C1', { hang: true }],
  ]);
  const session = await start();
  await session.send('A');
  await session.send('B', QUEUE);
  await session.send('C', QUEUE);
  await show(session);
  await reads(page.locator('.said.waiting'), ['B', 'C']);
  await button(page, 'Withdraw').first().click();
  await reads(page.locator('.said.waiting'), ['C']);
  held.open();
  await reads(conversation(page), ['A', 'A1', 'A2', 'Not sent\nB', 'C', 'C1']);
  await button(page, 'Steer').waitFor();
  await say(page, 'Also D');
  await sees(page, 'Steered');
  await button(page, 'Cancel turn').click();
  await reads(page.locator('.said.dropped'), ['The model never got this steer\nAlso D']);
});

test("after a restart a queued prompt says when it runs, and Reins' own words are not the user's", async () => {
  const { page, agent } = await afterRestart([[MAKE, 'Built.'], 'Tested.'], ['Deploy', 'Test']);
  await sees(page, 'It runs when the session reopens');
  await button(page, 'Withdraw').first().click();
  await reads(page.locator('.said.waiting'), ['Test']);
  await button(page, 'Approve').click();
  await reads(conversation(page), ['Build', 'Not sent\nDeploy', 'Built.', 'Test', 'Tested.']);
  await page.getByText('Reins takes up the interrupted turn').click();
  await sees(page.locator('.fold pre'), agent.prompts[0]);
});

test.each(['Deny', 'Dismiss'])('%s settles a parked request whose folder is gone, in every tab', async (name) => {
  const { page, folder, runtime } = await afterRestart([]);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await button(other, 'Deny').waitFor();
  rmSync(folder, { recursive: true });
  await button(page, 'Approve').click();
  await sees(page.getByRole('alert'), 'was removed');
  await button(page, name).click();
  for (const tab of [page, other]) await sees(tab, 'Dismissed');
  expect(await runtime.listRequests()).toEqual([]);
});

test("retries, the hour at which a limit lifts and the cause of a retirement are shown, in the reader's zone", async () => {
  const held = gate();
  const retry = (attempt) => ({ emit: { type: 'retry', data: { attempt, maxAttempts: 10, reason: 'overloaded' } } });
  const limit = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: 3_600_000 }) };
  const { page, start, show, clock } = await consoleOn([[retry(1), retry(2), held.step, limit], { crash: true }], {
    browser: { timezoneId: 'Asia/Tokyo', locale: 'en-GB' },
  });
  const session = await start({ onUsageLimit: 'wait' });
  await session.send('Go');
  await show(session);
  await reads(page.locator('.row .note'), ['Retrying the model call: overloaded · retry 2 of 10']);
  held.open();
  await sees(page, /waits for it to lift at 1 Jan 1970.*10:00/);
  await sees(page, 'Retried the model call');
  await firstOf(session.events(), 'session.asleep');
  await clock.advance(3_615_000);
  await sees(page, 'The turn waited for a usage limit');
  await sees(page, 'The session retired for that reason');
});

test('each open request has its own chart, and none stays lit after Cancel turn', async () => {
  const never = () => new Promise(() => {});
  const openAgent = async () => {
    let turn;
    return {
      async prompt(given) {
        turn = given;
        for (const command of ['make', 'make test'])
          turn.ask({ ...RUN_COMMAND, action: { type: 'command', command } }, never);
      },
      // The turn's end overtakes the reply to the cancel.
      cancel: () => Promise.resolve(turn.end({ status: 'aborted' })).then(never),
    };
  };
  const { page, start, go } = await consoleOn([], {
    adapter: { open: openAgent },
    browser: { viewport: { width: 1400, height: 900 } },
  });
  const session = await start();
  await session.send('Go');
  await go(`sessions/${session.id}/machines`);
  const isLit = (names) =>
    expect.poll(() => page.locator('.name.lit').allTextContents(), { timeout: 30_000 }).toEqual(names);
  await page.getByRole('button', { name: /^request/ }).click();
  await reads(page.locator('.actors button'), ['make', 'make test']);
  await button(page, 'Approve').last().click();
  await button(page, 'make test').click();
  await isLit(['answering']);
  await button(page, 'make').click();
  await isLit(['pending']);
  await reads(page.locator('.steps strong'), ['pending']);

  await page.getByRole('button', { name: /^command/ }).click();
  await isLit(['sending']);
  await button(page, 'Cancel turn').click();
  await sees(page, /Turn (cancelled|failed)/);
  await isLit([]);
  await sees(page, 'The last command was stopped before its end');
});

test('an edit that leaves the key empty keeps it, and a removed agent does not strand its session', async () => {
  const auth = { apiKey: 'made-up-key' };
  const { page, go, show, start, runtime, launches } = await consoleOn([[MAKE, 'Built.']], {
    stateDir: scratch(),
    adapter: { credentials: [{ auth: 'apiKey', via: 'KEY' }] },
    http: { manageAgents: true, agents: ['pi'] },
  });
  await runtime.agents.save({ name: 'work', kind: 'scripted', auth, model: 'small' });
  await go('agents');
  await button(page, 'Edit work').click();
  await page.getByRole('listitem').getByLabel('Model').fill('big');
  await button(page, 'Save').click();
  await sees(page, 'big · API key');
  const session = await start({ agent: 'work' });
  expect(launches[0].settings).toMatchObject({ auth, model: 'big' });
  await session.send('Go');
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Remove work').click();
  await button(page, 'Remove work').waitFor({ state: 'detached' });
  await show(session);
  await button(page, 'Approve').click();
  await sees(page, 'Built.');
});
