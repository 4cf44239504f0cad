import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { call, firstEvent } from '../../support/real-agent.js';
import { gate, MAKE } from '../../support/scripted.js';
import { reinsHost } from './reins.js';

/** A session of this process, with a turn that waits at a request. */
async function waiting(step) {
  const host = await reinsHost();
  const other = await host.neighbour([[step, 'Done']]);
  const session = await other.start({ id: 'job' });
  const turn = await session.send('Build it');
  const { data: request } = await firstEvent(turn, 'request.created');
  return { ...host, other, session, turn, request };
}

test('a session of another process is listed with its owner, who is named when it cannot be taken', async () => {
  const host = await waiting(MAKE);
  expect(await host.json('sessions')).toMatchObject([
    { id: 'job', heldBy: { pid: process.pid, hostname: hostname() } },
  ]);
  expect(await host.json('sessions', '--search', 'deploy')).toEqual([]);
  expect((await host.reins(['sessions', '--search', 'build']).done).stdout).toMatch(
    new RegExp(`\\njob +scripted +needs input +pid ${process.pid} `),
  );
  const { code, stderr } = await host.reins(['run', '--session', 'job', 'Go']).done;
  expect([code, stderr]).toEqual([4, expect.stringContaining(`process ${process.pid} on ${hostname()}`)]);
  await host.session.close({ force: true });
  expect((await host.other.runtime.listSessions())[0]).not.toHaveProperty('heldBy');
});

test('an approval is listed, answered once by the start of its id, and recorded in the transcript', async () => {
  const host = await waiting({ ...MAKE, output: 'built' });
  const id = host.request.id.slice(0, 8);
  expect((await host.reins(['requests']).done).stdout).toContain(`${id}  job      pending  shell make\n`);
  expect((await host.reins(['requests', '--full']).done).stdout).toContain('run a command:\n│ make\n');
  expect((await host.reins(['respond', id]).done).code).toBe(2);
  expect((await host.reins(['respond', id.slice(0, 3), 'approve']).done).code).toBe(0);
  expect(await host.turn.outcome()).toMatchObject({ status: 'completed', denied: [] });
  expect(await host.reins(['respond', id, 'deny']).done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already'),
  });
  expect(await host.json('requests')).toEqual([]);
  expect((await host.reins(['show', 'j', '--full']).done).stdout).toMatch(
    /^> Build it\n\n• shell make\n {2}\? \w+ shell make\n {2}→ \w+ approved\n {2}│ built\nDone\n\nCompleted in /,
  );
  expect((await host.json('show', 'job')).map(({ type }) => type)).toEqual([
    'prompt',
    'tool',
    'decision',
    'message',
    'end',
  ]);
});

test('a question takes one answer each, by number too', async () => {
  const host = await waiting({ question: 'Colour?', options: ['Red', 'Green'] });
  expect((await host.reins(['respond', host.request.id, 'answer', 'Red', 'Green']).done).code).toBe(2);
  await host.reins(['respond', host.request.id, 'answer', '2']).done;
  expect(host.other.agent.replies).toEqual([{ type: 'answer', answers: { [host.request.questions[0].id]: 'Green' } }]);
});

test('with no decision, respond asks on a terminal, where Ctrl-C answers nothing', async () => {
  const host = await waiting(MAKE);
  for (const [keys, code] of [
    ['\x03', 130],
    ['y\r', 0],
  ]) {
    const run = host.reins(['respond', host.request.id], { terminal: true });
    await run.shows('Allow?');
    run.type(keys);
    expect((await run.done).code).toBe(code);
  }
  expect(host.other.agent.replies).toEqual([{ type: 'approve' }]);
});

test("cancel stops another process's turn, and dismisses what is parked", async () => {
  const host = await waiting(MAKE);
  expect((await host.reins(['cancel', 'job']).done).code).toBe(0);
  expect((await host.turn.outcome()).status).toBe('cancelled');

  const parked = await waiting(MAKE);
  await parked.other.runtime.close();
  expect((await parked.reins(['cancel', 'job']).done).stderr).toContain('Dismissed');
  expect(await parked.json('requests')).toEqual([]);
});

test('show --follow replays, goes on live without escapes, and ends with the session', async () => {
  const { step, open } = gate();
  const host = await reinsHost();
  const session = await (await host.neighbour([['Before', step, 'Af\x1b[2Jter']])).start({ id: 'job' });
  const turn = await session.send('Go\x1b]0;title\x07');
  const [run, left] = [host.reins(['show', 'job', '--follow']), host.reins(['show', 'job', '--follow', '--json'])];
  await Promise.all([run.shows('Before'), left.shows('Before')]);
  left.child.kill('SIGINT');
  expect((await left.done).code).toBe(130);
  open();
  await turn.outcome();
  await session.close();
  expect(await run.done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^> Go\n\nBefore\n\nAfter\n\nCompleted/),
  });
});

test('an ambiguous id is refused, an exact one wins, and prune spares what is open', async () => {
  const host = await reinsHost();
  const { start } = await host.neighbour([]);
  await start({ id: 'job' });
  await (await start({ id: 'job-2' })).close();
  expect(await host.reins(['show', 'jo']).done).toMatchObject({ code: 2, stderr: expect.stringContaining('job-2') });
  expect((await host.reins(['show', 'j_b']).done).stderr).toContain('There is no session');
  expect((await host.reins(['show', 'job']).done).code).toBe(0);
  expect(await host.json('prune', '--older-than', '1d')).toEqual([]);
  expect(await host.json('prune', '--older-than', '0s')).toEqual(['job-2']);
});

test('run --wait leaves an approval for respond, which takes the turn up again if the run has ended', async () => {
  const append = call('Bash', { command: 'echo x >> log' });
  const host = await reinsHost({ script: () => ({ hang: true }) });
  host.model.add(append, append);
  const run = host.run(['Go', '--wait']);
  const approve = async () => host.reins(['respond', (await host.json('requests'))[0].id, 'approve']).done;
  await run.shows('reins respond');
  await approve();
  await run.shows('reins respond', 2);
  run.child.kill('SIGTERM');
  await run.done;
  host.model.add(append, 'Done');
  expect(await approve()).toMatchObject({ code: 0, stdout: 'Done\n' });
  expect(host.read('workspace/log')).toBe('x\nx\n');
});

test('to deny a parked request is no failure', async () => {
  const host = await reinsHost({ script: [call('Bash', { command: 'touch made' }), 'Without it'] });
  const run = host.run(['Go', '--wait']);
  await run.shows('reins respond');
  run.child.kill('SIGTERM');
  await run.done;
  const [{ id }] = await host.json('requests');
  expect(await host.reins(['respond', id, 'deny']).done).toMatchObject({ code: 0, stdout: 'Without it\n' });
});

test('REINS_STATE_DIR moves the default store along with the homes', async () => {
  const host = await reinsHost();
  const env = { REINS_STATE_DIR: `${host.root}/state` };
  await host.reins(['agents', 'add', 'work', 'claude'], { env }).done;
  const listed = await host.json('agents', 'list', '--store', `${env.REINS_STATE_DIR}/sessions.db`);
  expect(listed).toMatchObject([{ name: 'work', home: expect.stringContaining(env.REINS_STATE_DIR) }]);
});

test('respond only records its answer for a program that will continue its run', async () => {
  const host = await reinsHost();
  const job = { id: 'job', onInterrupted: 'continue', permissions: 'allow-reads' };
  const first = await host.neighbour([MAKE]);
  const { id } = await new Promise((resolve) => {
    const onRequest = (request) => resolve(request) ?? { type: 'defer' };
    first.run('Build', { ...job, onRequest }).catch(() => {});
  });
  await first.runtime.close();
  const { code, stderr } = await host.reins(['respond', id, 'approve']).done;
  expect([code, stderr]).toEqual([0, expect.stringContaining('when it is started again')]);
  const second = await host.neighbour([[MAKE, 'Built.']]);
  expect([(await second.run('Build', job)).text, second.agent.replies]).toEqual(['Built.', [{ type: 'approve' }]]);
});
