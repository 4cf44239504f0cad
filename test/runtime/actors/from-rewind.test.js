import { fromFork, fromRewind, fromSession, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, fromPromise, toPromise } from 'xstate';
import { hung } from '../../support/puppet.js';
import { known, withCheckpoints } from '../../support/shell-turns.js';
import { oneStep } from './support.js';

async function afterTwoRuns() {
  const scene = await withCheckpoints();
  const run = (prompt) => scene.runtime.run(prompt, { ...scene.defaults, sessionId: 'task' });
  await run('echo 1 > a');
  return { ...scene, ids: { sessionId: 'task', turnId: (await run('echo 2 > a')).turnId } };
}

/** Runs a step in a workflow whose host stops once the step has done its work and before that is stored, and then again. */
async function repeated({ runtime, again }, logicOf, input) {
  const done = {};
  done.promise = new Promise((resolve, reject) => Object.assign(done, { resolve, reject }));
  const { config } = logicOf(runtime);
  const cutOff = fromPromise((scope) => config(scope).then(done.resolve, done.reject).then(hung));
  await startWorkflow(runtime, oneStep(cutOff, input), { id: 'job' });
  const first = await done.promise;
  await runtime.close();
  const next = await again();
  const { output } = await toPromise(await startWorkflow(next, oneStep(logicOf(next), input), { id: 'job' }));
  expect(output).toEqual(first);
  return { output, runtime: next };
}

test('a workflow that is restarted rewinds once, and leaves the session closed', async () => {
  const scene = await afterTwoRuns();
  const { runtime, output } = await repeated(scene, fromRewind, scene.ids);
  const rows = await (await runtime.viewSession('task')).transcript();
  expect([scene.files(), output.paths, rows.filter(({ type }) => type === 'rewind').length]).toEqual(['a:1', ['a'], 1]);
  expect(await runtime.holds('task')).toBe(false);
});

test('a workflow that is restarted forks once', async () => {
  const scene = await afterTwoRuns();
  const { runtime, output } = await repeated(scene, fromFork, { sessionId: 'task', at: scene.ids.turnId });
  expect(await runtime.listSessions()).toHaveLength(2);
  expect(await known(await runtime.openSession(output.sessionId))).toBe('echo 1 > a');
});

test("a fork's actor takes the options of a fork, and refuses one that does not exist", async () => {
  const { runtime } = await afterTwoRuns();
  const logic = fromFork(runtime, { threadId: 'thread' });
  const fork = (input) => toPromise(createActor(logic, { input: { sessionId: 'task', ...input } }).start());
  const options = { id: 'branch', model: 'small', metadata: { attempt: 2 } };
  expect(await fork(options)).toEqual({ sessionId: 'branch' });
  expect(await runtime.listSessions({ threadId: 'thread' })).toMatchObject([options]);
  await expect(fork({ permission: 'read-only' })).rejects.toMatchObject({ code: 'invalid_options' });
});

test("a session's actor goes on after its session is rewound, and a cluster is refused", async () => {
  const { runtime, defaults, files } = await withCheckpoints();
  const pair = createActor(fromSession(runtime, defaults)).start();
  const answer = (prompt) =>
    new Promise((resolve) => {
      pair.on('agent.turn.done', ({ output }) => resolve(output));
      pair.send({ type: 'send', prompt });
    });
  await answer('echo 1 > a');
  const { sessionId, turnId } = await answer('echo 2 > a');
  await toPromise(createActor(fromRewind(runtime), { input: { sessionId, turnId } }).start());
  expect([files(), (await answer(':')).text]).toEqual(['a:1', 'echo 1 > a']);
  expect(() => fromRewind({ runtime })).toThrow(/fromRewind .* no cluster/);
});
