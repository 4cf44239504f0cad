import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { createRuntime } from 'agent-reins';
import { offlineOptions } from 'agent-reins/testing';
import fc from 'fast-check';
import { agentPath } from '../agents/install.js';
import { assertNothingLeft } from './leftovers.js';
import { linesOf, SEAL_KEY } from './measure.js';
import { checkPrompts, readJournal } from './release-checks.js';
import { PAUSE_MS, PHASES, phaseOf } from './release-machine.js';
import { COMMANDS, OUTPUT, startReleaseModel, TASKS } from './release-model.js';

const ID = 'release-1';

/** Runs one workflow on the real CLIs in peace, to learn how long its phases are, and then others under kills in every phase. */
export async function workflow({ folder, full, seed }) {
  const [runs, killsEach] = full ? [10, 20] : [1, 12];
  const { lengths } = await runOnce(join(folder, 'calm'), []);
  const moment = fc.record({
    phase: fc.constantFrom('planning', 'confirming', 'working', 'working', 'working', ...PHASES.slice(4, -1)),
    percent: fc.integer({ min: 0, max: 100 }),
    // Most states last under a millisecond, so a kill by the clock would seldom find them.
    ticks: fc.constantFrom(undefined, undefined, undefined, undefined, 0, 0, 1, 5),
  });
  const moments = fc.sample(moment, { seed, numRuns: runs * killsEach, unbiased: true });
  const figures = {
    workflows: runs,
    kills: 0,
    turns: 0,
    interrupted: 0,
    approvals: 0,
    answeredParked: 0,
    phases: {},
    states: {},
  };
  for (let run = 0; run < runs; run++) {
    const dooms = moments
      .splice(0, killsEach)
      .map((drawn, index) => ({ ...drawn, phase: PHASES[index] ?? drawn.phase }))
      .sort((a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) || a.percent - b.percent)
      .map(({ phase, percent, ticks }) => {
        const share = (unit) => Math.ceil((lengths[phase][unit] * percent) / 100);
        return ticks === undefined ? { phase, ms: share('at') } : { phase, transitions: share('transitions'), ticks };
      });
    const { hits, counts } = await runOnce(join(folder, `run-${run}`), dooms);
    for (const [name, count] of Object.entries(counts)) figures[name] += count;
    for (const { phase, states } of hits) {
      figures.phases[phase] = (figures.phases[phase] ?? 0) + 1;
      for (const state of states) figures.states[state] = (figures.states[state] ?? 0) + 1;
    }
    if (full) console.error(`Workflow ${run + 1} of ${runs} is sound.`);
  }
  return figures;
}

/** One workflow in a store of its own, with a host for each doom and one that finishes. This process is the person. */
async function runOnce(folder, dooms) {
  const [cwd, temp, ...homes] = ['workspace', 'temp', 'claude', 'codex'].map((name) => join(folder, name));
  for (const path of [cwd, temp, ...homes]) mkdirSync(path, { recursive: true });
  const { model, calls } = await startReleaseModel(cwd);
  const [claude, codex] = ['claude', 'codex'].map((kind, index) => ({
    ...offlineOptions(kind, { model, home: homes[index], executable: agentPath(kind) }),
    cwd,
  }));
  const job = { store: join(folder, 'agents.db'), id: ID, agents: { claude, codex } };
  const runtime = await createRuntime({ store: job.store, sealKey: SEAL_KEY });
  const person = actAsPerson(runtime);
  try {
    const hits = [];
    const deadlines = new Set();
    for (const doom of dooms) {
      const lines = await live({ ...job, doom, isInPhase: (hits.at(-1)?.phase ?? PHASES[0]) === doom.phase }, temp);
      const [isStored] = await runtime.listWorkflows();
      const stored = isStored && (await (await runtime.workflow(ID)).snapshot());
      for (const { dueAt } of doom.phase === 'pausing' ? stored.timers : []) deadlines.add(dueAt);
      const latest = new Map(lines.map(({ actor, states = [] }) => [actor, states]));
      hits.push({ phase: stored ? phaseOf(stored) : PHASES[0], states: new Set([...latest.values()].flat()) });
      assert.equal(hits.at(-1).phase, doom.phase, `The kill ${JSON.stringify(doom)} missed its phase.`);
    }
    const lines = await live(job, temp);
    assert.deepEqual(lines.find(({ output }) => output)?.output, OUTPUT);
    assert.equal(person.answered.filter(({ title }) => title === 'Go?').length, 1, 'The person was asked twice.');
    assert.deepEqual([await runtime.listRequests(), model.failures, model.outsideAttempts], [[], [], []]);
    for (const task of Object.keys(COMMANDS)) assert.deepEqual(linesOf(join(cwd, task)), ['ran']);
    const { turns, approvals } = await readJournal(runtime);
    checkPrompts(turns, calls);
    const [workEnded, reviewBegan] = [
      Math.max(...turns.filter(({ task }) => task === 'code' || task === 'docs').map(({ end }) => end.at)),
      turns.find(({ task }) => task === 'review1').at,
    ];
    assert.ok(reviewBegan >= Math.max(workEnded + PAUSE_MS, ...deadlines) - 2, 'The timer fired early.');
    await assertNothingLeft(folder, temp);
    const interrupted = turns.length - TASKS.length;
    return {
      hits,
      lengths: lengthsOf(lines),
      counts: {
        kills: hits.length,
        turns: turns.length,
        interrupted,
        approvals,
        answeredParked: person.answered.length - 1,
      },
    };
  } finally {
    await person.leave();
    await runtime.close();
    await model.close();
  }
}

/** Answers the confirmation, and races the next host for every other approval that a kill has parked. */
function actAsPerson(runtime) {
  const [seen, answered] = [new Set(), []];
  let [parked, isPresent] = [0, true];
  const watching = (async () => {
    while (isPresent) {
      await delay(250);
      for (const request of await runtime.listRequests()) {
        if (seen.has(request.id) || !(request.title === 'Go?' || request.status === 'parked')) continue;
        seen.add(request.id);
        if (request.status === 'parked' && parked++ % 2) continue;
        await runtime.respond(request.id, { type: 'approve' }).then(
          () => answered.push(request),
          (error) => assert.equal(error.code, 'already_resolved', error),
        );
      }
    }
  })();
  const leave = () => {
    isPresent = false;
    return watching;
  };
  return { answered, leave };
}

/** Runs a host to its end, and gives what it printed. A doom in `ms` is carried out from here, so that it can strike anywhere. */
async function live(job, temp) {
  const host = spawn(process.execPath, [join(import.meta.dirname, 'doomed-workflow.js'), JSON.stringify(job)], {
    env: { PATH: process.env.PATH, TMPDIR: temp, HOME: join(temp, '..') },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const lines = [];
  let isStuck = false;
  const kill = () => host.kill('SIGKILL');
  const timers = [setTimeout(() => (isStuck = kill()), 120_000)];
  createInterface(host.stdout).on('line', (line) => {
    lines.push(JSON.parse(line));
    if (lines.at(-1).armed && job.doom.ms !== undefined) timers.push(setTimeout(kill, job.doom.ms));
  });
  const [stderr, [status, signal]] = await Promise.all([text(host.stderr), once(host, 'close')]);
  for (const timer of timers) clearTimeout(timer);
  const story = `${JSON.stringify(job.doom)}:\n${stderr}${lines.slice(-12).map((line) => `${JSON.stringify(line)}\n`)}`;
  assert.ok(!isStuck, `The workflow made no progress under ${story}`);
  assert.ok(stderr === '' && (job.doom ? signal === 'SIGKILL' : status === 0), `The host failed under ${story}`);
  return lines;
}

/** How many milliseconds and transitions each phase of one life took. */
function lengthsOf(lines) {
  const starts = PHASES.map((name) => lines.find(({ phase }) => phase === name));
  const length = (from, to = from) => ({ at: to?.at - from?.at, transitions: to?.transitions - from?.transitions });
  return Object.fromEntries(PHASES.map((name, index) => [name, length(starts[index], starts[index + 1])]));
}
