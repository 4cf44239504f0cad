import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, realpathSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { fromTurn, startWorkflow } from 'agent-reins/actors';
import { openPostgresStore } from 'agent-reins/postgres';
import { connect } from 'agent-reins/temporal';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toPromise } from 'xstate';
import { childOf, oneStep } from '../runtime/actors/support.js';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { call, firstEvent, runTurn } from '../support/real-agent.js';
import { gate } from '../support/scripted.js';
import { SEAL_KEY, temporalServer } from './fleet.js';
import { startPostgres } from './postgres-server.js';

vi.setConfig({ testTimeout: 180_000 });
const [postgres, { address }] = [await startPostgres(), await temporalServer()];
const LEASE_SECONDS = 6;
/** Gives a worker a process table of its own, as on another machine, so that nobody else can end its agents. */
const APART = ['unshare', '--map-root-user', '--pid', '--kill-child', '--mount-proc'];

/**
 * A fleet of `reins worker` processes with the real Claude Code, and this process as its client. Each prompt is a word
 * that begins with TASK, and `replies` has the model's first reply to any that it does not just answer.
 */
async function fleet(replies) {
  const prompts = [];
  const frozen = new Set();
  const crowds = [];
  const host = await offlineHost({
    script({ messages, toolResults }) {
      // In the moment between its worker's death and its own, Claude Code tells the model that an approval failed.
      if (toolResults[0]?.isError && messages.at(-1).text === '') return { hang: true };
      crowds.push(agents().filter((name) => !frozen.has(name)));
      if (toolResults.some(({ isError }) => !isError)) return 'Finished.';
      prompts.push(
        messages
          .at(-1)
          .text.match(/TASK\w+|now approved/g)
          .at(-1),
      );
      return replies(host)[prompts.at(-1)] ?? 'Answered.';
    },
  });
  const [url, taskQueue] = [await postgres.database(), randomUUID()];
  const store = await openPostgresStore(url);
  const runtime = await createRuntime({ store, stateDir: join(host.root, 'client') });
  const cluster = await connect(runtime, { address, taskQueue });
  onTestFinished(() =>
    cluster
      .close()
      .then(() => runtime.close())
      .then(() => store.close()),
  );

  /** The worker of each live Claude Code in the workspace. */
  function agents() {
    const program = realpathSync(host.options().executable);
    return readdirSync('/proc').flatMap((pid) => {
      try {
        if (readlinkSync(`/proc/${pid}/exe`) !== program || readlinkSync(`/proc/${pid}/cwd`) !== host.cwd) return [];
        // Its own helpers are the same program, in its process group.
        if (readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[2] !== pid) return [];
        if (!readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('stream-json')) return [];
        return readFileSync(`/proc/${pid}/environ`, 'utf8').match(/WORKER_NAME=(\w+)/)[1];
      } catch {
        return [];
      }
    });
  }

  async function worker(name, wrapper = [], variables = {}) {
    const flags = ['--address', address, '--task-queue', taskQueue, '--auth', 'inherit', '--lease', `${LEASE_SECONDS}`];
    const env = { WORKER_NAME: name, REINS_DATABASE_URL: url, REINS_SEAL_KEY: SEAL_KEY, ...variables };
    const program = host.launch(
      [...wrapper, process.execPath, join(checkout, 'dist/bundle/cli.js'), 'worker', ...flags],
      { env },
    );
    await program.shows('Serving');
    const { pid } = program.child;
    const own = wrapper.length > 0 ? Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')) : pid;
    const signal = (which) => {
      frozen[which === 'SIGSTOP' ? 'add' : 'delete'](name);
      process.kill(own, which);
    };
    return { ...program, signal };
  }

  return {
    ...{ host, store, runtime, cluster, agents, worker },
    /** Starts a session on worker `a`, and then worker `b`. */
    async start(wrapper) {
      const a = await worker('a', wrapper);
      const session = await cluster.startSession({ agent: 'claude', cwd: host.cwd });
      return { a, session, b: await worker('b') };
    },
    /** Expects the model to have got each prompt once, from the only agent on a running worker, and the history to be in order. */
    async expectRun(session, expected, ends) {
      expect(prompts).toEqual(Object.keys(expected));
      expect([...new Set(crowds.map(String))]).toEqual([...new Set(Object.values(expected))]);
      await session.close();
      const events = await all(session.events());
      expect(events.every(({ seq }, index) => index === 0 || seq > events[index - 1].seq)).toBe(true);
      const turns = events.filter(({ type }) => /^turn\.(?!queued)/.test(type)).map(({ type }) => type);
      expect(turns).toEqual(ends.flatMap((end) => ['turn.started', `turn.${end}`]));
      return events;
    },
  };
}

async function all(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

const halfway = (until) => ({ text: ['Half', until, ' and whole.'] });

test('a killed worker leaves its turn interrupted, and the queued one continues the conversation on one that shares no home or state folder', async () => {
  const { worker, cluster, runtime, store, host, expectRun } = await fleet(() => ({
    TASK2: halfway(gate().step.until),
  }));
  const apart = (name) => {
    const HOME = join(host.root, name);
    mkdirSync(HOME);
    return worker(name, [], { HOME, REINS_STATE_DIR: join(HOME, 'state') });
  };
  await runtime.agents.save({ name: 'coder', kind: 'claude', auth: 'inherit' });
  const a = await apart('a');
  const session = await cluster.startSession({ agent: 'coder', cwd: host.cwd });
  await apart('b');
  const { seq: end } = (await runTurn(session, 'TASK1')).events.at(-1);
  await vi.waitFor(
    async () => expect((await store.conversations.record(session.id)).seq).toBeGreaterThanOrEqual(end),
    30_000,
  );
  const running = await session.send('TASK2', { id: 'two' });
  const queued = await session.send('TASK3', { whenBusy: 'queue' });
  await firstEvent(running, 'message.delta');
  a.signal('SIGKILL');

  // Nobody reads the store meanwhile, so only Temporal is left to notice.
  await vi.waitFor(() => expect(host.model.requests).toHaveLength(3), { timeout: 90_000 });
  expect(await running.outcome()).toMatchObject({ status: 'interrupted', error: { uncertain: true } });
  expect(await queued.text()).toBe('Answered.');
  expect((await (await session.send('TASK2', { id: 'two' })).outcome()).status).toBe('interrupted');
  expect(host.model.requests.at(-1).messages[0].text).toContain('TASK1');
  await expectRun(session, { TASK1: 'a', TASK2: 'a', TASK3: 'b' }, ['completed', 'interrupted', 'completed']);
  const transcripts = readdirSync(host.root, { recursive: true }).filter((path) => /projects.*\.jsonl$/.test(path));
  expect(transcripts.map((path) => path.split('/homes/')[0]).sort()).toEqual(['a/state', 'b/state']);
});

test("a workflow's turn whose worker is killed is continued in its conversation on the other", async () => {
  const replies = [halfway(gate().step.until)];
  const { worker, host, cluster, runtime, agents } = await fleet(() => ({ TASK1: replies.shift() }));
  const a = await worker('a');
  const logic = fromTurn(cluster, { agent: 'claude', cwd: host.cwd });
  const actor = await startWorkflow(cluster, oneStep(logic, { prompt: 'TASK1' }), { id: 'job' });
  await new Promise((resolve) => childOf(actor).on('message.delta', resolve));
  a.signal('SIGKILL');
  await worker('b');

  expect((await toPromise(actor)).output.text).toBe('Answered.');
  const prompts = host.model.requests.map(({ messages }) => messages.filter(({ text }) => text.includes('TASK1')));
  expect(prompts).toHaveLength(2);
  expect(prompts[1].map(({ text }) => text).join()).toMatch(/TASK1.*was interrupted.*TASK1/s);
  expect(await runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
  expect(agents()).toEqual([]);
});

test('a worker that wakes from a freeze stops its agent, writes nothing, and can work again', async () => {
  const { step, open } = gate();
  const { start, host, agents, runtime, expectRun } = await fleet(() => ({ TASK1: halfway(step.until) }));
  const { a, b, session } = await start(APART);
  const running = await session.send('TASK1');
  await firstEvent(running, 'message.delta');
  a.signal('SIGSTOP');
  const next = await session.send('TASK2', { whenBusy: 'queue' });
  expect(await next.text()).toBe('Answered.');
  expect(agents().sort()).toEqual(['a', 'b']);

  // The old agent ends its turn, which its worker finds waiting.
  open();
  a.signal('SIGCONT');
  await vi.waitFor(() => expect(agents()).toEqual(['b']), { timeout: 30_000 });
  expect((await running.outcome()).status).toBe('interrupted');
  b.signal('SIGTERM');
  expect((await b.done).code).toBe(0);
  expect((await runTurn(session, 'TASK3')).text).toBe('Answered.');
  expect(agents()).toEqual(['a']);
  expect(
    host.model.requests
      .at(-1)
      .messages.map(({ text }) => text)
      .join(),
  ).toContain('TASK1');
  await expectRun(session, { TASK1: 'a', TASK2: 'b', TASK3: 'a' }, ['interrupted', 'completed', 'completed']);
  expect(JSON.stringify(await all((await runtime.viewSession(session.id)).events()))).not.toContain('whole');
});

test('a restart of PostgreSQL in the middle of a turn loses nothing, nor a send that is made meanwhile', async () => {
  const { step, open } = gate();
  const { start, expectRun } = await fleet(() => ({ TASK1: halfway(step.until) }));
  const { session } = await start();
  const running = await session.send('TASK1');
  const followed = all(running.events());
  await firstEvent(running, 'message.delta');
  await postgres.stop({ crash: true });
  open();
  const sending = session.send('TASK2', { whenBusy: 'queue' });
  await postgres.start();
  expect([await running.text(), await (await sending).text()]).toEqual(['Half and whole.', 'Answered.']);
  const events = await expectRun(session, { TASK1: 'a', TASK2: 'a' }, ['completed', 'completed']);
  expect(await followed).toEqual(events.filter(({ turnId }) => turnId === running.id));
});

test('workers that are cut off from PostgreSQL stop their agents while it is down, and go on when it is back', async () => {
  const { start, agents } = await fleet(() => ({ TASK1: halfway(gate().step.until) }));
  const { session } = await start(APART);
  const running = await session.send('TASK1');
  await firstEvent(running, 'message.delta');
  await postgres.stop();
  await vi.waitFor(() => expect(agents()).toEqual([]), { timeout: 60_000 }).finally(() => postgres.start());
  expect((await running.outcome()).status).toBe('interrupted');
  expect((await runTurn(session, 'TASK2')).text).toBe('Answered.');
  expect(agents()).toHaveLength(1);
});

test('a third process answers an approval, on the worker that asked and after its death on the other', async () => {
  const { start, host, runtime, cluster, expectRun } = await fleet(({ cwd }) => {
    const write = (name) => call('Write', { file_path: join(cwd, name), content: 'Approved' });
    return { TASK1: write('one'), TASK2: write('two'), 'now approved': write('two') };
  });
  const { a, session } = await start();
  const ask = async (prompt) => {
    await firstEvent(await session.send(prompt), 'request.created');
    return (await runtime.listRequests())[0].id;
  };
  const live = await cluster.respond(await ask('TASK1'), { type: 'approve' });
  expect(await live.turn.text()).toBe('Finished.');
  const id = await ask('TASK2');
  a.signal('SIGKILL');
  const parked = await cluster.respond(id, { type: 'approve' });
  expect(await parked.turn.text()).toBe('Finished.');
  expect([host.read('workspace/one'), host.read('workspace/two')]).toEqual(['Approved', 'Approved']);
  await expectRun(session, { TASK1: 'a', TASK2: 'a', 'now approved': 'b' }, ['completed', 'interrupted', 'completed']);
});

test('where the next worker lacks the workspace the answer is resume_failed, and the queued turn is kept', async () => {
  const { start, host, expectRun } = await fleet(() => ({ TASK1: halfway(gate().step.until) }));
  const { a, session } = await start();
  await firstEvent(await session.send('TASK1'), 'message.delta');
  const queued = await session.send('TASK2', { whenBusy: 'queue' });
  a.signal('SIGKILL');
  renameSync(host.cwd, `${host.cwd}-away`);
  await expect(queued.outcome()).rejects.toMatchObject({ code: 'resume_failed' });
  await expect(session.send('TASK3')).rejects.toMatchObject({ code: 'resume_failed' });
  renameSync(`${host.cwd}-away`, host.cwd);
  expect(await queued.text()).toBe('Answered.');
  await expectRun(session, { TASK1: 'a', TASK2: 'b' }, ['interrupted', 'completed']);
});
