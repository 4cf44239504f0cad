import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { collect, failure, firstOf } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';
import { known, ran, shellTurns, withCheckpoints } from '../../support/shell-turns.js';

async function afterThreeTurns(sessionOptions, options) {
  const scene = await withCheckpoints('echo 0 > a', options);
  const session = await scene.start(sessionOptions);
  const turns = [await ran(session, 'echo 1 > a'), await ran(session, 'echo 2 > b'), await ran(session, 'rm a')];
  return { ...scene, session, ids: turns.map(({ id }) => id) };
}

const rewoundIn = async (session) =>
  (await session.transcript()).flatMap(({ type, text, rewound }) => (type === 'prompt' && rewound ? text : []));

test('a rewind takes back the files and the conversation, marks the turns, and can itself be undone', async () => {
  const { session, ids, files, runtime } = await afterThreeTurns();
  const rewind = await session.rewind(ids[1]);
  expect(rewind).toEqual({
    ...{ id: rewind.id, to: ids[1], files: true, conversation: true },
    ...{ paths: ['a', 'b'], rewoundTurns: ids.slice(1), restoredTurns: [] },
  });
  expect((await firstOf(session.events(), 'session.rewound')).data).toEqual(rewind);
  expect([files(), await rewoundIn(session)]).toEqual(['a:1', ['echo 2 > b', 'rm a']]);
  await session.close();

  const reopened = await runtime.openSession(session.id);
  const later = await ran(reopened, 'echo 4 > c');
  expect(await later.text()).toBe('echo 1 > a');
  expect(await (await reopened.turn(ids[1])).diff()).toContain('+++ b/b');
  expect(await reopened.rewind(rewind.id)).toMatchObject({ rewoundTurns: [later.id], restoredTurns: ids.slice(1) });
  expect([files(), await rewoundIn(reopened)]).toEqual(['b:2', ['echo 4 > c']]);
  expect(await known(reopened)).toBe('echo 1 > a; echo 2 > b; rm a');
});

test('a turn that has been rewound can be gone back to', async () => {
  const { session, ids, files } = await afterThreeTurns();
  await session.rewind(ids[0]);
  expect(await session.rewind(ids[2])).toMatchObject({ rewoundTurns: [], restoredTurns: ids.slice(0, 2) });
  expect([files(), await known(session)]).toEqual(['a:1 b:2', 'echo 1 > a; echo 2 > b']);
});

test('a rewind to the first turn begins a new conversation, however often the session is reopened before its next', async () => {
  const { session, ids, files, runtime } = await afterThreeTurns();
  await session.rewind(ids[0]);
  await session.close();
  await (await runtime.openSession(session.id)).close();
  expect([files(), await known(await runtime.openSession(session.id))]).toEqual(['a:0', '']);
});

test('the files or the conversation can go back alone, and the files keep the agent running', async () => {
  const { session, ids, files } = await afterThreeTurns();
  const { nativeId } = session.status;
  expect(await session.rewind(ids[2], { conversation: false })).toMatchObject({ paths: ['a'], rewoundTurns: [] });
  expect([files(), session.status]).toMatchObject(['a:1 b:2', { state: 'idle', nativeId }]);
  await session.rewind(ids[1], { files: false });
  expect([files(), await known(session)]).toEqual(['a:1 b:2', 'echo 1 > a']);
});

test('without checkpoints the conversation is rewound and forked, and the files are refused by name', async () => {
  const { session, ids, folder } = await afterThreeTurns({ checkpoints: undefined });
  const refusal = { code: 'unsupported', message: expect.stringContaining('"checkpoints"') };
  await expect(session.rewind(ids[1])).rejects.toMatchObject(refusal);
  await expect((await session.turn(ids[1])).diff()).rejects.toMatchObject(refusal);
  expect(await known(await session.fork({ at: ids[2] }))).toBe('echo 1 > a; echo 2 > b');
  expect(await known(await session.fork({ at: ids[0] }))).toBe('');
  await session.rewind(ids[1], { files: false });
  expect([await known(session), existsSync(join(folder, 'state/homes'))]).toEqual(['echo 1 > a', false]);
});

test('an agent that cannot branch has its files rewound, and its conversation refused', async () => {
  const { session, ids, files } = await afterThreeTurns({}, { adapter: { capabilities: { fork: 'native' } } });
  for (const call of [session.rewind(ids[1]), session.fork({ at: ids[1] })])
    await expect(call).rejects.toMatchObject({
      code: 'unsupported',
      message: expect.stringMatching(/"shell" cannot go back/),
    });
  await session.rewind(ids[1], { conversation: false });
  expect([files(), await known(session)]).toEqual(['a:1', 'echo 1 > a; echo 2 > b; rm a']);
});

test('a rewind with an id is made once, and bad calls are refused with their cause', async () => {
  const { session, ids, start } = await afterThreeTurns();
  const rewind = await session.rewind(ids[1], { id: 'mine' });
  await ran(session, ': later');
  expect(await session.rewind(ids[1], { id: 'mine' })).toEqual(rewind);
  expect(await known(session)).toBe('echo 1 > a; : later');
  const running = await session.send(': # hang');
  const codes = [(await failure(session.rewind(ids[0]))).code];
  await running.cancel();
  await running.outcome();
  for (const call of [
    [ids[0], { id: 'mine' }],
    [ids[0], { id: ids[1] }],
    ['none'],
    [ids[0], { files: false, conversation: false }],
  ])
    codes.push((await failure(session.rewind(...call))).code);
  await session.close();
  codes.push((await failure(session.rewind(ids[0]))).code);
  expect(codes).toEqual(['turn_in_progress', 'conflict', 'conflict', 'not_found', 'invalid_options', 'session_closed']);
  await expect(start({ checkpoints: 'yes' })).rejects.toMatchObject({ code: 'invalid_options' });
  const storeless = await withCheckpoints(':', { store: false });
  await expect(storeless.start()).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringMatching(/"checkpoints"/),
  });
});

test('a prompt that is sent during a rewind waits for it', async () => {
  const { session, ids, files } = await afterThreeTurns();
  const [, turn] = await Promise.all([session.rewind(ids[1]), session.send('cp a c')]);
  expect([await turn.text(), files()]).toEqual(['echo 1 > a', 'a:1 c:1']);
});

/** An agent that waits for `onBranch` before it branches. */
function slowToBranch(onBranch) {
  const { open } = shellTurns();
  return {
    adapter: {
      open: async (settings, host) =>
        (host.fork ? Promise.resolve(onBranch(host)) : Promise.resolve()).then(() => open(settings, host)),
    },
  };
}

test('a branch that fails changes nothing', async () => {
  const broken = slowToBranch(() => Promise.reject(new ReinsError('resume_failed', 'It is gone.')));
  const { session, ids, files } = await afterThreeTurns({}, broken);
  await expect(session.rewind(ids[1])).rejects.toMatchObject({ code: 'resume_failed', uncertain: false });
  expect([files(), await known(session)]).toEqual(['b:2', 'echo 1 > a; echo 2 > b; rm a']);
});

test('a file that is edited while the conversation is branched is not overwritten', async () => {
  const scene = await afterThreeTurns(
    {},
    slowToBranch(() => scene.sh('echo mine > b')),
  );
  await expect(scene.session.rewind(scene.ids[1])).rejects.toMatchObject({
    code: 'workspace',
    message: expect.stringMatching(/'b'/),
  });
  expect([scene.files(), await known(scene.session)]).toEqual(['b:mine', 'echo 1 > a; echo 2 > b; rm a']);
});

test('a close gives up a rewind', async () => {
  const scene = await afterThreeTurns(
    {},
    slowToBranch(() => scene.session.close({ force: true })),
  );
  const { session, ids, files, runtime } = scene;
  await expect(session.rewind(ids[1])).rejects.toMatchObject({ code: 'interrupted' });
  await session.close();
  expect([files(), await known(await runtime.openSession(session.id))]).toEqual([
    'b:2',
    'echo 1 > a; echo 2 > b; rm a',
  ]);
});

test('a session that sleeps waits for a process to branch in', async () => {
  const { session, ids, start } = await afterThreeTurns({}, { limits: { processes: 1 } });
  const other = await start();
  const running = await other.send(': # hang');
  await firstOf(running.events(), 'turn.started');
  const rewinding = session.rewind(ids[1]);
  await running.cancel();
  await rewinding;
  expect(await known(session)).toBe('echo 1 > a');
});

test('a turn that is cancelled or cut off by a close has its files recorded, so later edits count as outside', async () => {
  const { start, sh, runtime } = await withCheckpoints();
  const session = await start();
  const cancelled = await session.send('echo 1 > a # hang');
  await firstOf(cancelled.events(), 'turn.started');
  await cancelled.cancel();
  expect(await cancelled.diff()).toContain('+1');
  const cut = await session.send('echo 2 > b # hang');
  await firstOf(cut.events(), 'turn.started');
  await session.close({ force: true });
  sh('echo mine > b');
  expect(await cut.diff()).toContain('+2');
  const reopened = await runtime.openSession(session.id);
  await expect(reopened.rewind(cut.id)).rejects.toMatchObject({ code: 'unsaved_work' });
});

test('a turn whose files cannot be recorded is not sent, and the session stays usable', async () => {
  const { start, cwd, sh, files } = await withCheckpoints('echo 0 > a');
  const session = await start();
  await ran(session, ':');
  sh('rm a; mkfifo a');
  const turn = await session.send('echo 1 > b');
  expect((await turn.outcome()).error).toMatchObject({
    code: 'workspace',
    uncertain: false,
    message: expect.stringMatching(/a: unsupported file/),
  });
  expect([readdirSync(cwd), await turn.diff()]).toEqual([['a'], '']);
  sh('rm a');
  await ran(session, 'echo 1 > b');
  expect(files()).toBe('b:1');
});

test('checkpoints go with their session, and a runtime that lacks them says so', async () => {
  const { session, ids, runtime, again, folder, defaults } = await afterThreeTurns();
  const other = await runtime.run('echo 1 > c', defaults);
  await session.close();
  const elsewhere = await (await again({ stateDir: join(folder, 'other') })).openSession(session.id);
  await expect((await elsewhere.turn(ids[1])).diff()).rejects.toMatchObject({ code: 'history_unavailable' });
  await expect(elsewhere.rewind(ids[1])).rejects.toMatchObject({
    code: 'history_unavailable',
    message: expect.stringMatching(/stateDir/),
  });
  await elsewhere.close();

  const homes = join(folder, 'state/homes', readdirSync(join(folder, 'state/homes'))[0]);
  const kept = () => readdirSync(homes).filter((name) => name.startsWith('checkpoints-')).length;
  const view = await runtime.viewSession(other.sessionId);
  expect([kept(), await (await view.turn(other.turnId)).diff()]).toEqual([2, expect.stringContaining('+++ b/c')]);
  expect((await collect(view.events())).filter(({ type }) => type === 'warning')).toEqual([]);
  await runtime.deleteSession(session.id);
  expect(kept()).toBe(1);
  await runtime.prune({ maxBytes: 0 });
  expect(kept()).toBe(0);
});

test('a parked request expires with its turn', async () => {
  const { start, runtime } = await scripted([[MAKE]]);
  const session = await start();
  const turn = await session.send('Go');
  const { data: request } = await firstOf(turn.events(), 'request.created');
  await session.close({ force: true });
  expect(await runtime.listRequests()).toMatchObject([{ status: 'parked' }]);
  await (await runtime.openSession(session.id)).rewind(turn.id, { files: false });
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'request_expired' });
});

test('a turn whose files cannot be recorded afterwards completes with a warning, and only force rewinds it', async () => {
  const { start, sh, files, runtime } = await withCheckpoints('echo 0 > a');
  const session = await start();
  const turn = await ran(session, 'echo 1 > b; rm a; mkfifo a');
  expect((await firstOf(session.events(), 'warning')).data.code).toBe('checkpoint_failed');
  sh('rm a; echo mine > a');
  await session.close();
  const reopened = await runtime.openSession(session.id);
  await expect(reopened.rewind(turn.id)).rejects.toMatchObject({ code: 'unsaved_work' });
  await reopened.rewind(turn.id, { force: true });
  expect(files()).toBe('a:0');
});

test("what changes up to the end of a turn that the agent began may be anyone's, so only force rewinds it", async () => {
  const { start, cwd, launches } = await scripted(() => 'Done.');
  const session = await start({ checkpoints: true, background: true });
  const first = await ran(session, 'Go');
  writeFileSync(join(cwd, 'mine'), 'An edit between the turns\n');
  const work = launches[0].host.beginTurn();
  const own = await session.turn(session.status.turnId);
  writeFileSync(join(cwd, 'a'), '1\n');
  work.end({ status: 'completed' });
  expect(await own.diff()).toContain('+++ b/a');
  await expect(session.rewind(own.id)).rejects.toMatchObject({ code: 'history_unavailable' });
  expect(await failure(session.rewind(first.id))).toMatchObject({
    code: 'unsaved_work',
    message: expect.stringContaining('"a", "mine"'),
  });
  expect(await session.rewind(first.id, { force: true })).toMatchObject({ rewoundTurns: [first.id, own.id] });
});
