import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromAsk, fromRewind, fromTurn, startWorkflow } from 'agent-reins/actors';
import { agentProfile, scriptedAgent } from 'agent-reins/testing';
import Database from 'better-sqlite3';
import { createActor, sendTo, setup, toPromise, waitFor } from 'xstate';
import { copiesOf, repeatsOf } from '../../support/crowd.js';
import { openWays, timeEach } from './ways-in.js';

const { tools, answer } = agentProfile('claude');
const APPROVE = { type: 'approve' };
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const allOf = (locator) =>
  locator
    .first()
    .waitFor()
    .then(() => locator.allTextContents());

/** Runs actor logic in a machine that approves its requests, and gives its output. */
function invoke(src, input) {
  const respond = sendTo('work', ({ event }) => ({ type: 'respond', requestId: event.request.id, response: APPROVE }));
  const machine = setup({ actors: { src } }).createMachine({
    initial: 'working',
    states: {
      working: {
        invoke: { id: 'work', src: 'src', input, onDone: 'over' },
        on: { 'agent.request': { actions: respond } },
      },
      over: { type: 'final', output: ({ event }) => event.output },
    },
    output: ({ event }) => event.output,
  });
  return toPromise(createActor(machine).start());
}

/**
 * Each way starts a session, runs one turn in which it approves what is asked, and gives the text. All but the console
 * then close the session.
 */
function turnWays({ runtime, cwd, cli, cliLines, http, httpEvents }, { output, asks } = {}) {
  const options = { agent: 'coder', cwd, permissions: 'allow-reads', output };
  async function follow(events, approve) {
    let text;
    for await (const event of events) {
      const { type, data } = typeof event === 'string' ? JSON.parse(event) : event;
      if (type === 'request.created') await approve(data.id);
      if (type === 'turn.completed') text = data.text;
    }
    return text;
  }
  return {
    library: async () => (await runtime.run('Go', { ...options, onRequest: () => APPROVE })).text,
    actors: async () => (await invoke(fromTurn(runtime, options), { prompt: 'Go' })).text,
    cli: () =>
      follow(cliLines('run', 'claude', 'Go', '--auth=inherit', '--json', '--wait'), (id) =>
        cli('respond', id, 'approve'),
      ),
    async http() {
      const { id } = await http('/sessions', { agent: 'coder', cwd });
      const { turnId } = await http(`/sessions/${id}/turns`, { prompt: 'Go' });
      const events = httpEvents(`/sessions/${id}/turns/${turnId}/events`);
      const text = await follow(events, (request) => http(`/requests/${request}/response`, APPROVE));
      await http(`/sessions/${id}/close`, {});
      return text;
    },
    async console(_, { page, go, press }) {
      await go('new');
      await page.getByLabel('Agent').selectOption('coder');
      await page.getByLabel('Prompt').fill('Go');
      await press('Start');
      if (asks) await press('Approve');
      await page.getByText('Turn completed').first().waitFor();
      return (await page.locator('.row > .markdown').last().textContent()).trim();
    },
  };
}

export async function turn({ folder, size }) {
  const rig = await openWays(folder);
  const text = times(size, (index) => `word${index}.`);
  return timeEach(rig, turnWays(rig), {
    before: () => rig.model.add({ text }),
    check: (said) => assert.equal(said, text.join('')),
  });
}

export async function approval({ folder, size }) {
  const rig = await openWays(folder);
  const [path, content] = [join(rig.cwd, 'new.txt'), times(size, (line) => `${line} ${randomUUID()}\n`).join('')];
  return timeEach(rig, turnWays(rig, { asks: true }), {
    before: () => rig.model.add({ toolCalls: [tools.write(path, content)] }, 'Done.'),
    check() {
      assert.equal(readFileSync(path, 'utf8'), content);
      rmSync(path);
    },
  });
}

/** The HTTP API and the console take no schema. */
export async function typed({ folder, size }) {
  const rig = await openWays(folder);
  const item = {
    type: 'object',
    properties: { line: { type: 'integer' }, note: { type: 'string' } },
    required: ['line'],
  };
  const [schema, file] = [
    { type: 'object', properties: { items: { type: 'array', items: item } } },
    join(folder, 'schema.json'),
  ];
  writeFileSync(file, JSON.stringify(schema));
  const value = { items: times(size, (line) => ({ line, note: randomUUID() })) };
  const { library, actors } = turnWays(rig, { output: schema });
  const cli = () => rig.cli('run', 'claude', 'Go', '--auth=inherit', '--schema', file);
  return timeEach(
    rig,
    { library, actors, cli },
    { before: () => rig.model.add(...answer(value)), check: (text) => assert.deepEqual(JSON.parse(text), value) },
  );
}

/** A store with the closed session `one`, which the statements then multiply. */
async function crowded(folder, statements) {
  const read = { tool: 'read', input: { path: 'a.txt' }, output: 'A line of the file. '.repeat(10) };
  const rig = await openWays(folder, [scriptedAgent([[read, { text: Array(20).fill('Some words. ') }]])]);
  await rig.runtime.run('Go', { sessionId: 'one', agent: 'scripted', cwd: rig.cwd, permissions: 'allow-all' });
  new Database(rig.store).exec(statements.join(';')).close();
  return rig;
}

export async function transcript({ folder, size }) {
  const rig = await crowded(folder, size > 1 ? repeatsOf('one', size - 1) : []);
  const ways = {
    library: async () => (await rig.runtime.viewSession('one')).transcript(),
    cli: async () => JSON.parse(await rig.cli('show', 'one', '--json')),
    http: async () => (await rig.http('/sessions/one/transcript')).rows,
    async console(_, { page, go }) {
      await go('sessions/one');
      return (await allOf(page.locator('.row > .markdown'))).at(-1);
    },
  };
  // The console draws only the rows in view.
  const check = (got, way) =>
    way === 'console' ? assert.match(got, /^Some words/) : assert.equal(got.length, 4 * size);
  return timeEach(rig, ways, { check });
}

export async function listing({ folder, size }) {
  const rig = await crowded(folder, copiesOf('one', size - 1));
  const ways = {
    library: () => rig.runtime.listSessions({ limit: 50 }),
    cli: async () => JSON.parse(await rig.cli('sessions', '--json', '--limit=50')),
    http: async () => (await rig.http('/sessions?limit=50')).sessions,
    async console(_, { page }) {
      await page.reload();
      await page.getByRole('link', { name: 'Sessions' }).click();
      return allOf(page.locator('.session-title'));
    },
  };
  return timeEach(rig, ways, { check: (sessions) => assert.equal(sessions.length, Math.min(size, 50)) });
}

export async function undo({ folder, size }) {
  const rig = await openWays(folder);
  const { runtime, cwd, model, cli, http } = rig;
  const diffOf = async (sessionId, turnId) => (await (await runtime.viewSession(sessionId)).turn(turnId)).diff();
  const thenRewind =
    (diff, rewind) =>
    async ({ sessionId, turnId }) => {
      const patch = await diff(sessionId, turnId);
      await rewind(sessionId, turnId);
      return patch;
    };
  const ways = {
    library: thenRewind(diffOf, async (sessionId, turnId) => {
      const session = await runtime.openSession(sessionId);
      await session.rewind(turnId);
      await session.close();
    }),
    actors: thenRewind(diffOf, (sessionId, turnId) => invoke(fromRewind(runtime), { sessionId, turnId })),
    cli: thenRewind(
      (id) => cli('diff', id),
      (id) => cli('rewind', id),
    ),
    http: thenRewind(
      async (id, turnId) => (await http(`/sessions/${id}/turns/${turnId}/diff`)).diff,
      async (id, turnId) => {
        await http(`/sessions/${id}/rewind`, { turnId });
        await http(`/sessions/${id}/close`, {});
      },
    ),
    async console({ sessionId }, { page, go, press }) {
      const diff = page.waitForResponse('**/diff');
      await go(`sessions/${sessionId}/changes`);
      await page.locator('summary code').first().waitFor();
      await press('Undo…');
      await press('Undo');
      await page.getByRole('article', { name: 'Undo of turn 1' }).waitFor();
      return (await (await diff).json()).diff;
    },
  };
  return timeEach(rig, ways, {
    before() {
      model.add({ toolCalls: [tools.command(`for n in $(seq ${size}); do seq $n 600 > $n.txt; done`)] }, 'Done.');
      const options = { agent: 'claude', auth: 'inherit', cwd, checkpoints: true, permissions: 'allow-edits' };
      return runtime.run('Go', { ...options, onRequest: () => APPROVE });
    },
    check: (patch) => assert.deepEqual([patch.match(/^diff --git/gm).length, readdirSync(cwd)], [size, []]),
  });
}

/** Each of the records in the context is 100 bytes of JSON. */
export async function step({ folder, size }) {
  const rig = await openWays(folder);
  const { runtime, cli, http } = rig;
  const next = { target: 'asking', reenter: true };
  const machine = setup({ actors: { ask: fromAsk(runtime) } }).createMachine({
    context: { notes: times(size, (line) => ({ line: 1e4 + line, open: true, text: 'n'.repeat(63) })) },
    initial: 'asking',
    states: {
      asking: { invoke: { id: 'ask', src: 'ask', input: { title: 'Go on?' }, onDone: next }, on: { skip: next } },
    },
  });
  const actor = await startWorkflow(runtime, machine, { id: 'steps' });
  async function requestAfter(last) {
    const { children } = await waitFor(actor, ({ children }) => children.ask !== last);
    return (await waitFor(children.ask, ({ context }) => context.requests.length > 0)).context.requests[0].id;
  }
  const ids = [await requestAfter(undefined)];
  const after = (act) => async (_, tab) =>
    (await Promise.all([requestAfter(actor.getSnapshot().children.ask), act(ids.at(-1), tab)]))[0];
  const ways = {
    library: after((id) => runtime.respond(id, APPROVE)),
    actors: after(() => actor.send({ type: 'skip' })),
    cli: after((id) => cli('respond', id, 'approve')),
    http: after((id) => http(`/requests/${id}/response`, APPROVE)),
    console: after((_, { press }) => press('Approve')),
  };
  return timeEach(rig, ways, { check: (id) => assert.equal(ids.push(id), new Set(ids).size) });
}
