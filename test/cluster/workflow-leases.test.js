import { createRuntime } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { openPostgresStore } from 'agent-reins/postgres';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { createMachine, toPromise } from 'xstate';
import { failure, scratch } from '../support/puppet.js';
import { gate } from '../support/scripted.js';
import { confirm, eventually, hostInProcess, inInbox, jobMachine } from './jobs.js';
import { startPostgres } from './postgres-server.js';
import { startRelay } from './relay.js';

const postgres = await startPostgres();
const CONTINUED = expect.stringMatching(/was interrupted.*Build$/s);
const ENDS = ['Planned.', 'approve', 'Built.'];

/** A host in real time. `start` starts the job, or carries it on. */
async function hostOn(url, cwd, script, leaseMs) {
  const store = await openPostgresStore(url, { leaseMs });
  const agent = scriptedAgent(script);
  const runtime = await createRuntime({ store, adapters: [agent], sealKey: 'a'.repeat(64) });
  onTestFinished(() => runtime.close().then(() => store.close()));
  const start = (machine = jobMachine(runtime, cwd)) => startWorkflow(runtime, machine, { id: 'job' });
  return { runtime, prompts: agent.prompts, start };
}

test("a killed owner's lease is waited out, and its workflow carried on", async () => {
  const [url, cwd] = [await postgres.database(), scratch()];
  const heir = await hostOn(url, cwd, ['Built.']);
  const kill = hostInProcess({ url, cwd, leaseMs: 3_000 });
  await confirm(heir.runtime);
  await kill();
  expect(await heir.runtime.listWorkflows()).toMatchObject([{ live: true }]);
  expect(await toPromise(await heir.start())).toEqual(ENDS);
  expect(heir.prompts).toEqual([CONTINUED]);
});

test('a live owner has others refused at its next renewal, unless it has let go by then', async () => {
  const [url, cwd, leaseMs] = [await postgres.database(), scratch(), 20_000];
  const [owner, other] = [await hostOn(url, cwd, ['Planned.'], leaseMs), await hostOn(url, cwd, ['Built.'])];
  const actor = await owner.start();
  await inInbox(owner.runtime);
  const began = performance.now();
  expect(await failure(other.start())).toMatchObject({
    code: 'workflow_owned',
    message: expect.stringContaining(`${process.pid}`),
  });
  expect(performance.now() - began).toBeLessThan(leaseMs / 2);

  // A renewal has just been seen, so this call waits for the next.
  const query = await postgres.connect(url);
  const [{ since }] = await query('select now()::text as since');
  const next = other.start();
  const polls = `select from pg_stat_activity where query like 'select expires_at%' and query_start > '${since}'`;
  await eventually(async () => expect(await query(polls)).not.toEqual([]));
  actor.stop();
  await other.runtime.respond((await inInbox(other.runtime)).id, { type: 'approve' });
  expect(await toPromise(await next)).toEqual(ENDS);
});

test('an owner that is cut off stops, and its turn is continued once, by the next', async () => {
  const [url, cwd] = [await postgres.database(), scratch()];
  const relay = await startRelay(url);
  const { step, open } = gate();
  const cut = await hostOn(relay.url, cwd, ['Planned.', { hang: true }], 3_000);
  const heir = await hostOn(url, cwd, [[step, 'Built.']], 3_000);
  const stopped = failure(toPromise(await cut.start()));
  await confirm(heir.runtime);
  relay.silence();
  // A renewal that was under way may still land, and would count as a sign of life.
  const actor = await heir.start().catch(() => heir.start());
  relay.restore();
  expect((await stopped).code).toBe('workflow_owned');
  expect((await failure(cut.start())).code).toBe('workflow_owned');
  open();
  expect(await toPromise(actor)).toEqual(ENDS);
  expect(await toPromise(await cut.start())).toEqual(ENDS);
  expect([cut.prompts, heir.prompts]).toEqual([['Plan', 'Build'], [CONTINUED]]);
});

test("a lease that is over on the database's clock refuses a commit, before anyone has taken the workflow", async () => {
  const url = await postgres.database();
  const { runtime, start } = await hostOn(url, scratch(), [], 3_600_000);
  const effects = [];
  const machine = createMachine({
    initial: 'a',
    states: { a: { on: { go: 'b' } }, b: { type: 'final', entry: () => effects.push('entered') } },
  });
  const actor = await start(machine);
  await (await postgres.connect(url))('update leases set expires_at = now()');
  actor.send({ type: 'go' });
  expect((await failure(toPromise(actor))).code).toBe('workflow_owned');
  expect([effects, await runtime.listWorkflows()]).toMatchObject([[], [{ state: 'a', live: false }]]);

  const again = await start(machine);
  again.send({ type: 'go' });
  await toPromise(again);
  expect(effects).toEqual(['entered']);
});

test('an outage that is shorter than the lease holds a workflow up, and no more', async () => {
  const [url, cwd] = [await postgres.database(), scratch()];
  const { step, open } = gate();
  const [owner, other] = [await hostOn(url, cwd, [[step, 'Planned.'], 'Built.']), await hostOn(url, cwd, [])];
  const actor = await owner.start();
  await eventually(() => expect(owner.prompts).toEqual(['Plan']));
  await postgres.stop({ crash: true });
  open();
  await postgres.start();
  const { id } = await inInbox(other.runtime);
  await postgres.stop();
  const responding = other.runtime.respond(id, { type: 'approve' });
  await postgres.start();
  await responding;
  expect([await toPromise(actor), owner.prompts]).toEqual([ENDS, ['Plan', 'Build']]);
});

test('with the reply to every other commit lost, each step is done once', async () => {
  const [url, cwd] = [await postgres.database(), scratch()];
  const relay = await startRelay(url);
  const { runtime, start, prompts } = await hostOn(relay.url, cwd, ['Planned.', 'Built.']);
  let commits = 0;
  relay.faults.commit = () => (commits++ % 2 === 0 ? 'reply' : undefined);
  const actor = await start();
  await runtime.respond((await inInbox(runtime)).id, { type: 'approve' });
  expect([await toPromise(actor), prompts]).toEqual([ENDS, ['Plan', 'Build']]);
});

test('of the hosts that start one id at once, one gets it', async () => {
  const [url, cwd] = [await postgres.database(), scratch()];
  const hosts = await Promise.all([1, 2, 3, 4].map(() => hostOn(url, cwd, ['Planned.', 'Built.'], 5_000)));
  const starts = await Promise.allSettled(hosts.map(({ start }) => start()));
  expect(starts.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(3).fill('workflow_owned'));
  await hosts[0].runtime.respond((await inInbox(hosts[0].runtime)).id, { type: 'approve' });
  expect(await toPromise(starts.find(({ value }) => value).value)).toEqual(ENDS);
  expect(hosts.flatMap(({ prompts }) => prompts)).toEqual(['Plan', 'Build']);
});
