import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { faultyStore, firstOf, scratch } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';
import { sh } from '../../support/shell-turns.js';

const HOUR = 3_600_000;
const LIMIT = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: HOUR }) };
const SPEND = { emit: { type: 'usage', data: { inputTokens: 0, outputTokens: 200, cachedInputTokens: 0 } } };
const FILES = { conversation: false };

const namesIn = async (turn) => (await turn.diff()).match(/(?<=^\+\+\+ b\/).*/gm);

/** A session whose agent answers each prompt with the next of `parts`: a command, and then some steps. */
async function inParts(parts, options, adapter) {
  const [cwd, { store, faults, real }] = [scratch(), await faultyStore()];
  const script = () => {
    const [command, ...steps] = parts.shift();
    sh(cwd, command);
    return steps;
  };
  const host = await scripted(script, { adapter, cwd, store, stateDir: join(scratch(), 'state') });
  const session = await host.start({ checkpoints: true, onUsageLimit: 'wait', ...options });
  return { ...host, session, faults, real, files: () => sh(cwd, 'grep -r "" . | cut -c3- | sort | xargs').trim() };
}

const APPROVE = { type: 'approve' };
const RAISED = { budget: { tokens: 100, onExceeded: 'ask' } };
const requestOf = async (turn) => (await firstOf(turn.events(), 'request.created')).data;
const toolEvent = (phase, toolCallId) => ({ type: `tool.${phase}`, data: { toolCallId, name: 'shell' } });
const refusalFor = (names) => ({ code: 'unsaved_work', message: expect.stringContaining(`in ${names}.`) });

/** A turn that writes `a`, waits in some way while a person makes an edit, and then adds to `a` and writes `b`. */
async function afterWait(cause, edit) {
  const { step, open } = gate();
  const rest = 'echo 2 >> a; echo 2 > b';
  const first = { 'a usage limit': [LIMIT], 'a raise': [SPEND, { hang: true }] }[cause] ?? [MAKE, step, 'Done.'];
  const handle = () => {
    sh(cwd, edit);
    return APPROVE;
  };
  const onRequest = cause === 'a handler' ? handle : undefined;
  const host = await inParts(
    [
      ['echo 1 > a', ...first],
      [rest, 'Done.'],
    ],
    { onRequest },
  );
  const { session, runtime, clock, cwd } = host;
  const turn = await session.send('Go', cause === 'a raise' ? RAISED : {});
  if (cause === 'a usage limit') {
    await firstOf(session.events(), 'session.asleep');
    sh(cwd, edit);
    await clock.advance(HOUR + 15_000);
  } else {
    const { id } = await requestOf(turn);
    await (onRequest ? firstOf(turn.events(), 'request.resolved') : runtime.respond(id, handle()));
    if (cause !== 'a raise') sh(cwd, rest);
    open();
  }
  await turn.text();
  return { ...host, turn };
}

const WAITS = ['a usage limit', 'a raise', 'an approval', 'a handler'];

test.each(WAITS)("a file that is made while a turn waits for %s is not the turn's", async (cause) => {
  const { session, turn, files } = await afterWait(cause, 'echo mine > notes.md');
  expect(await namesIn(turn)).toEqual(['a', 'b']);
  await session.rewind(turn.id, FILES);
  expect(files()).toBe('notes.md:mine');
});

test.each(WAITS)("a rewind refuses to overwrite what was added to a turn's file during %s", async (cause) => {
  const { session, turn, files } = await afterWait(cause, 'echo mine >> a');
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusalFor('"a"'));
  await session.rewind(turn.id, { ...FILES, force: true });
  expect(files()).toBe('');
});

test.each([
  ['is cancelled', ({ turn }) => turn.cancel()],
  ['is parked', ({ session }) => session.close({ force: true })],
])("an edit during an approval is not the turn's if that %s", async (_, end) => {
  const { session, runtime, cwd, files } = await inParts([['echo 1 > a', MAKE]]);
  const turn = await session.send('Go');
  await requestOf(turn);
  sh(cwd, 'echo mine > notes.md');
  await end({ session, turn });
  await turn.outcome();
  await session.close();
  await (await runtime.openSession(session.id)).rewind(turn.id, FILES);
  expect(files()).toBe('notes.md:mine');
});

test("a file that changes during an approval while another tool runs may be either side's, so a rewind refuses", async () => {
  const other = { emit: toolEvent('started', 'other') };
  const { session, runtime, cwd, files } = await inParts([['echo 1 > a', other, MAKE, 'Done.']]);
  const turn = await session.send('Go');
  const { id } = await requestOf(turn);
  sh(cwd, 'echo 2 > b');
  await runtime.respond(id, APPROVE);
  expect(await namesIn(turn)).toEqual(['a', 'b']);
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusalFor('"b"'));
  await session.rewind(turn.id, { ...FILES, force: true });
  expect(files()).toBe('');
});

test('if the files cannot be recorded after a wait, the agent gets its answer, and a rewind refuses', async () => {
  const { step, open } = gate();
  const { session, runtime, cwd } = await inParts([['echo 1 > a', MAKE, step, 'Done.']]);
  const turn = await session.send('Go');
  const { id } = await requestOf(turn);
  sh(cwd, 'echo mine > notes.md');
  renameSync(cwd, `${cwd}.away`);
  await runtime.respond(id, APPROVE);
  expect((await firstOf(session.events(), 'warning')).data.code).toBe('checkpoint_failed');
  renameSync(`${cwd}.away`, cwd);
  open();
  await turn.text();
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusalFor('"notes.md"'));
});

/** A turn that has written `a`. The test speaks for its agent, and `ask` resolves once the approved command has run. */
async function byHand(options) {
  const { step: prompted, open: begin } = gate();
  const open = async () => ({ prompt: async (turn) => begin(turn), cancel: async () => {} });
  const host = await inParts([], options, { open });
  const turn = await host.session.send('Go');
  const agent = await prompted.until;
  sh(host.cwd, 'echo 1 > a');
  const ask = (toolCallId, command) =>
    new Promise((resolve) => {
      agent.emit(toolEvent('started', toolCallId));
      agent.ask({ kind: 'approval', ...MAKE, toolCallId }, async () => resolve(sh(host.cwd, command)));
    });
  const rewound = async () => {
    agent.end({ status: 'completed' });
    await turn.outcome();
    await host.session.rewind(turn.id, FILES);
    return host.files();
  };
  return { ...host, turn, agent, ask, rewound };
}

test("once the other tool has ended, an edit during the approval is not the turn's", async () => {
  const { session, runtime, real, cwd, turn, agent, ask, rewound } = await byHand();
  agent.emit(toolEvent('started', 'other'));
  const ran = ask('make', 'echo 2 > b');
  const { id } = await requestOf(turn);
  agent.emit(toolEvent('completed', 'other'));
  await vi.waitFor(
    async () => expect((await real.checkpoints(session.id)).some(({ shared }) => shared)).toBe(true),
    30_000,
  );
  sh(cwd, 'echo mine > notes.md');
  await Promise.all([runtime.respond(id, APPROVE), ran]);
  expect(await rewound()).toBe('notes.md:mine');
});

test("what a handler writes for each of several requests is not the turn's, and what they let run is", async () => {
  const onRequest = ({ toolCallId }) => {
    sh(cwd, `echo mine > ${toolCallId}.log`);
    return APPROVE;
  };
  const { cwd, ask, rewound } = await byHand({ onRequest });
  await Promise.all([ask('one', 'echo 2 > b'), ask('two', 'echo 3 > c')]);
  expect(await rewound()).toBe('one.log:mine two.log:mine');
});

test("an edit between the answers to two requests may be the first one's tool's, so a rewind refuses", async () => {
  const { runtime, cwd, ask, rewound } = await byHand();
  const ran = [ask('one', ':'), ask('two', 'echo 2 > b')];
  await vi.waitFor(async () => expect(await runtime.listRequests()).toHaveLength(2), 30_000);
  const [one, two] = await runtime.listRequests();
  await runtime.respond(one.id, APPROVE);
  sh(cwd, 'echo mine > notes.md');
  await Promise.all([runtime.respond(two.id, APPROVE), ...ran]);
  await expect(rewound()).rejects.toMatchObject(refusalFor('"notes.md"'));
});

test('a turn whose files are not recorded in time afterwards has a warning, and a rewind refuses', async () => {
  const { session, clock, cwd, turn, agent } = await byHand({ timeouts: { checkpoint: 1_000 } });
  await firstOf(turn.events(), 'turn.started');
  agent.end({ status: 'completed' });
  // Unlike `advance`, this gives git no chance to finish.
  for (const limit = clock.monotonic() + 1_000; clock.tick(limit); );
  await turn.text();
  expect((await firstOf(session.events(), 'warning')).data.code).toBe('checkpoint_failed');
  sh(cwd, 'echo mine > notes.md');
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusalFor('"a", "notes.md"'));
});

test('requests that the permission mode answers cost no checkpoint', async () => {
  const { session, real } = await inParts([['echo 1 > a', MAKE, MAKE, 'Done.']], { permissions: 'allow-all' });
  await session.run('Go');
  expect((await real.checkpoints(session.id)).filter(({ before, after }) => before || after)).toHaveLength(2);
});

test.each(['fail', 'ask'])(
  "edits after a turn that its budget never let begin are nobody's turn's (%s)",
  async (onExceeded) => {
    const { session, runtime, cwd, files } = await inParts([['echo 1 > a', SPEND, { hang: true }]]);
    const first = await session.send('Go', { budget: { id: 'shared', tokens: 100 } });
    await first.outcome();
    const second = await session.send('More', { budget: { id: 'shared', tokens: 100, onExceeded } });
    if (onExceeded === 'ask') await runtime.respond((await requestOf(second)).id, { type: 'deny' });
    expect((await second.outcome()).error.code).toBe('budget_exceeded');
    sh(cwd, 'echo mine > notes.md');
    await session.rewind(first.id, FILES);
    expect(files()).toBe('notes.md:mine');
  },
);

test.each([
  ['a usage limit', [LIMIT], {}],
  ['a raise', [SPEND, { hang: true }], RAISED],
  ['an answer to repair', ['No JSON'], { output: { type: 'object' } }],
])('a turn whose host dies in the prompt that follows %s is rewound whole, by force', async (cause, steps, options) => {
  const { step, open } = gate();
  const { session, runtime, clock, faults, real, files, cwd } = await inParts([
    ['echo 1 > a', ...steps],
    ['echo 2 > b', 'Working', step, '{}'],
  ]);
  const turn = await session.send('Go', options);
  if (cause === 'a usage limit') {
    await firstOf(session.events(), 'session.asleep');
    await clock.advance(HOUR + 15_000);
  } else if (cause === 'a raise') {
    await runtime.respond((await firstOf(turn.events(), 'request.created')).data.id, { type: 'approve' });
  }
  for await (const { data } of turn.events()) if (data.text === 'Working') break;
  // A host that dies here stores no further checkpoint.
  const stored = await real.checkpoints(session.id);
  faults.checkpoints = async () => stored;
  sh(cwd, 'echo 2 >> a');
  open();
  await turn.outcome();
  expect(await namesIn(turn)).toEqual(['a', 'b']);
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusalFor('"a", "b"'));
  await session.rewind(turn.id, { ...FILES, force: true });
  expect(files()).toBe('');
});
