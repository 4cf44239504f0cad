import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromCommit, fromExec, fromWorktree, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, setup, toPromise } from 'xstate';
import { scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';
import { oneStep, restartable } from './support.js';

/** A step whose work is done, and whose workflow never hears of that, as when its host dies just then. */
function unheard(logic, onEnd) {
  const intercept = (scope) => ({ ...scope, system: { ...scope.system, _relay: onEnd } });
  return { ...logic, start: (snapshot, scope) => logic.start(snapshot, intercept(scope)) };
}

function inRepository() {
  const [cwd, stateDir, open] = [scratch(), scratch(), restartable()];
  commit(cwd, { 'a.txt': 'one\n' });
  return { cwd, open: async (options) => (await open([], { stateDir, ...options })).runtime };
}

test('a workflow that stops just after each step makes one worktree, runs one command and makes one commit', async () => {
  const { cwd, open } = inRepository();
  const worktree = 'job:prepare:1';
  const step = (id, input, onDone) => ({ invoke: { id, src: id, input, onDone } });
  for (const last of ['prepare', 'check', 'commit', undefined]) {
    const runtime = await open();
    const actors = {
      prepare: fromWorktree(runtime, { cwd, setup: ['echo setup >> log'] }),
      check: fromExec(runtime, { command: 'echo check >> log' }),
      commit: fromCommit(runtime),
    };
    const ended = last && new Promise((resolve) => Object.assign(actors, { [last]: unheard(actors[last], resolve) }));
    const machine = setup({ actors }).createMachine({
      initial: 'preparing',
      states: {
        preparing: step('prepare', undefined, 'checking'),
        checking: step('check', { worktree }, 'committing'),
        committing: step('commit', { worktree, message: 'Work' }, 'over'),
        over: { type: 'final' },
      },
    });
    const actor = await startWorkflow(runtime, machine, { id: 'job', owner: 'ada' });
    await (ended ?? toPromise(actor));
    const [made, ...others] = await runtime.listWorktrees();
    expect([made.id, made.owner, others]).toEqual([worktree, 'ada', []]);
    if (last === 'commit') writeFileSync(join(made.path, 'later'), '');
    if (!last)
      expect([git(made.path, 'log', '--format=%an'), git(cwd, 'show', `${made.branch}:log`)]).toEqual([
        expect.stringMatching(/^.*\nTest$/),
        'setup\ncheck',
      ]);
    await runtime.close();
  }
});

test('a command that a closing runtime cuts off runs again, and fails no workflow', async () => {
  const { cwd, open } = inRepository();
  const command = '[ -e ran ] && exit 3; touch ran; echo Running; sleep 600';
  const job = (runtime, onOutput) =>
    startWorkflow(runtime, oneStep(fromExec(runtime, { onOutput }), { worktree: 'tree', command }), { id: 'job' });
  const first = await open();
  await first.createWorktree({ id: 'tree', cwd });
  await new Promise((resolve) => job(first, resolve));
  await first.close();
  expect(await toPromise(await job(await open()))).toMatchObject({ output: { exitCode: 3 } });
});

test('a secret in an input is refused and reaches neither the store nor an inspector, and a cluster is refused', async () => {
  const { cwd } = inRepository();
  const [store, seen] = [join(scratch(), 'agents.db'), []];
  const { runtime } = await restartable()([], { store, inspect: (event) => seen.push(JSON.stringify(event)) });
  const machine = oneStep(fromWorktree(runtime), () => ({ cwd, env: { TOKEN: 'made-up-secret' } }));
  const { error } = await toPromise(await startWorkflow(runtime, machine, { id: 'job' }));
  expect(error.message).toMatch(/"env" in the input of "step".*defaults/);
  const plain = createActor(machine).start();
  expect(JSON.stringify(plain.getPersistedSnapshot())).not.toContain('made-up-secret');
  await toPromise(plain);
  await runtime.close();
  expect([seen.length > 0, `${seen}${readFileSync(store, 'latin1')}`.includes('made-up-secret')]).toEqual([
    true,
    false,
  ]);
  expect(() => fromExec({ runtime })).toThrow(/fromExec.*cluster/);
});
