import { expect, test } from 'vitest';
import { checkout } from '../../setup/checkout.js';
import { reinsHost } from './reins.js';

const SHIP = { title: 'Ship\u202e it?', body: 'Step\x1b[2K one\nStep two' };
const SHOWN = 'Ship<U+202E> it?\n│ Step<U+001B>[2K one\n│ Step two\n';
const WHICH = { ...SHIP, questions: [{ id: 'db', text: 'Which?', options: ['SQLite', 'PostgreSQL'] }] };

async function asked(options) {
  const host = await reinsHost();
  return { ...host, ...(await (await host.neighbour([])).runtime.ask(options)) };
}

test("a program's questions are listed by their title, shown whole, and answered by arguments", async () => {
  const { reins, request, response } = await asked(WHICH);
  expect((await reins(['requests']).done).stdout).toMatch(/pending +Ship<U\+202E> it\?\n$/);
  expect((await reins(['requests', '--full']).done).stdout).toContain(`${SHOWN}Which?\n  1. SQLite\n`);
  expect((await reins(['respond', request.id, 'answer', '2']).done).code).toBe(0);
  expect(await response).toEqual({ type: 'answer', answers: { db: 'PostgreSQL' } });
});

test('on a terminal its approval is a yes or a no, with nothing for the session', async () => {
  const { reins, request, response } = await asked(SHIP);
  expect((await reins(['respond', request.id, 'approve', '--for-session']).done).code).toBe(2);
  const run = reins(['respond', request.id], { terminal: true });
  for (const [index, keys] of ['s\r', 'y\r'].entries()) {
    await run.shows('Approve? [y/n]', index + 1);
    run.type(keys);
  }
  expect((await run.done).text).toContain(`${SHOWN}Approve?`);
  expect(await response).toEqual({ type: 'approve' });
});

test.each([undefined, 'job:0.job.ask:1'])(
  'its session takes no prompt, and cancel ends it, with the id %s',
  async (id) => {
    const { reins, request, response } = await asked({ ...SHIP, id });
    const { sessionId } = request;
    const refused = await reins(['run', 'claude', 'Go', '--session', sessionId]).done;
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('has no agent. `reins requests`') });
    const follower = reins(['show', sessionId, '--follow']);
    await follower.shows(SHOWN);
    expect((await reins(['cancel', sessionId]).done).stderr).toContain('Cancelled the question');
    expect(await response).toEqual({ type: 'cancel' });
    expect(await follower.done).toMatchObject({ code: 0, stdout: expect.stringContaining('cancelled') });
  },
);

test('askOnTerminal asks it under its own title', async () => {
  const program = `
    import { createRuntime } from 'agent-reins';
    import { askOnTerminal } from 'agent-reins/terminal';
    const runtime = await createRuntime();
    const { request, response } = await runtime.ask(${JSON.stringify(WHICH)});
    await runtime.respond(request.id, await askOnTerminal()(request, new AbortController()));
    console.log('Chose ' + (await response).answers.db);
    await runtime.close();
  `;
  const { launch } = await reinsHost();
  const run = launch([process.execPath, '--input-type=module', '--eval', program], { cwd: checkout, terminal: true });
  await run.shows('A number: ');
  run.type('1\r');
  const { text } = await run.done;
  expect(text).toContain(`This program asks\n${SHOWN}`);
  expect(text).toContain('Chose SQLite');
});
