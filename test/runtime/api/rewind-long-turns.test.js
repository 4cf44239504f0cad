import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { faultyStore, firstOf, scratch } from '../../support/puppet.js';
import { gate, scripted } from '../../support/scripted.js';
import { sh } from '../../support/shell-turns.js';

const HOUR = 3_600_000;
const LIMIT = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: HOUR }) };
const SPEND = { emit: { type: 'usage', data: { inputTokens: 0, outputTokens: 200, cachedInputTokens: 0 } } };
const FILES = { conversation: false };

const namesIn = async (turn) => (await turn.diff()).match(/(?<=^\+\+\+ b\/).*/gm);

/** A session whose agent answers each prompt with the next of `parts`: a command, and then some steps. */
async function inParts(parts) {
  const [cwd, { store, faults, real }] = [scratch(), await faultyStore()];
  const script = () => {
    const [command, ...steps] = parts.shift();
    sh(cwd, command);
    return steps;
  };
  const host = await scripted(script, { cwd, store, stateDir: join(scratch(), 'state') });
  const session = await host.start({ checkpoints: true, onUsageLimit: 'wait' });
  return { ...host, session, faults, real, files: () => sh(cwd, 'grep -r "" . | cut -c3- | sort | xargs').trim() };
}

async function afterWait(edit) {
  const host = await inParts([
    ['echo 1 > a', LIMIT],
    ['echo 2 >> a; echo 2 > b', 'Done.'],
  ]);
  const turn = await host.session.send('Go');
  await firstOf(host.session.events(), 'session.asleep');
  sh(host.cwd, edit);
  await host.clock.advance(HOUR + 15_000);
  await turn.text();
  return { ...host, turn };
}

test("a file that is made while a turn waits for a usage limit is not the turn's", async () => {
  const { session, turn, files } = await afterWait('echo mine > notes.md');
  expect(await namesIn(turn)).toEqual(['a', 'b']);
  await session.rewind(turn.id, FILES);
  expect(files()).toBe('notes.md:mine');
});

test("a rewind refuses to overwrite what was added to a turn's file while it waited", async () => {
  const { session, turn, files } = await afterWait('echo mine >> a');
  const refusal = { code: 'unsaved_work', message: expect.stringContaining('in "a".') };
  await expect(session.rewind(turn.id, FILES)).rejects.toMatchObject(refusal);
  await session.rewind(turn.id, { ...FILES, force: true });
  expect(files()).toBe('');
});

test.each([
  ['a usage limit', [LIMIT], {}],
  ['a raise', [SPEND, { hang: true }], { budget: { tokens: 100, onExceeded: 'ask' } }],
  ['an answer to repair', ['No JSON'], { output: { type: 'object' } }],
])('a turn whose host dies in the prompt that follows %s is rewound whole', async (cause, steps, options) => {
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
  await session.rewind(turn.id, FILES);
  expect(files()).toBe('');
});
