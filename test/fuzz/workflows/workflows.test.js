import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backend } from '../../support/stores.js';
import { newSetting } from '../setting.js';
import { outputAfter } from './machine.js';
import { Story } from './story.js';

const { FUZZ_SEED = 2, FUZZ_RUNS } = process.env;
/** About ten seconds' worth. A story has the turns of ten scenarios. */
const SAMPLE = { sqlite: 25, postgres: 5 };
const MAX_ROUNDS = 80;

/** The next host takes over at once, while the last may still be on its way out. */
const replacing = (leave) => async (story) => {
  const [last, next] = [story.host, await story.boot()];
  story.host = next;
  await leave(last, story);
  story.start();
};

const ACTIONS = {
  start: (story) => story.start(),
  proceed: (story, n) => story.proceed(n + 1),
  pass: (story, n) => story.pass(250 * 2 ** n),
  answer: (story, n) => story.answer(n % 2 ? story.outsider : story.host),
  note: (story) => story.tell('send', (view) => view.send({ type: 'note', n: story.notes }).then(() => story.notes++)),
  commits(story, n) {
    story.faults.commits = ['work', 'work', 'fail', 'failAfterCommit'][n];
  },
  stop(story, n) {
    story.host.actor?.stop();
    if (n % 2 === 0) return;
    story.host.isRunning = false;
    story.start();
  },
  close: replacing((host, story) => void story.call(host, 'close', () => host.runtime.close())),
  drain: replacing((host, story) => {
    story.call(host, 'drain', () => host.runtime.drain());
    host.clock.setTimeout(() => story.call(host, 'close', () => host.runtime.close()), 3000);
  }),
  kill: replacing((host) => Object.assign(host, { isDead: true }).cut()),
  cancel: (story) => story.tell('cancel', async (view) => (story.isCancelled ||= await view.cancel())),
};

const GAPS = {
  none: () => {},
  immediate: () => setImmediate(),
  immediates: () => setImmediate().then(setImmediate).then(setImmediate),
  settle: (story) => story.pass(0),
};

const WEIGHTS = {
  start: 6,
  proceed: 12,
  pass: 6,
  answer: 9,
  note: 6,
  commits: 4,
  stop: 6,
  close: 3,
  drain: 2,
  kill: 4,
};
const action = fc.oneof(...Object.entries(WEIGHTS).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight })));
const step = fc.tuple(action, fc.nat(3), fc.constantFrom(...Object.keys(GAPS)));
const scenarios = fc.record({
  steps: fc.array(step, { maxLength: 40, size: 'max' }),
  isCancelled: fc.nat(4).map((n) => n === 4),
  limits: fc.constantFrom({}, { processes: 3 }),
});

/** No disturbance, and a restart while the sessions are starting. */
const KNOWN = [
  [],
  [
    ['proceed', 0, 'immediate'],
    ['stop', 1, 'none'],
  ],
];

async function play(story, { steps, isCancelled }) {
  story.outsider = await story.boot();
  story.host = await story.boot();
  story.start();
  for (const [name, n, gap] of [...steps, ...(isCancelled ? [['cancel', 0, 'none']] : [])]) {
    await ACTIONS[name](story, n);
    await GAPS[gap](story);
  }
  story.faults.commits = 'work';
  const pending = () => story.calls.filter(({ isPending, host }) => isPending && !host.isDead);
  for (let round = 0; round < MAX_ROUNDS && (!story.end || pending().length > 0); round++) {
    await story.pass(1000);
    story.start();
    story.proceed();
    story.answer(story.outsider);
    if (round === 1) story.tell('send', (view) => view.send({ type: 'finish' }));
    await story.pass(0);
  }
  await story.pass(3000);
  return pending();
}

async function check(story, hung) {
  const { runtime } = story.outsider;
  const own = ({ id, sessionId = id }) => sessionId.startsWith(story.id);
  const [{ state }] = await runtime.listWorkflows({ id: story.id });
  const firsts = story.prompts.filter(({ prompt, task }) => prompt === task).map(({ task }) => task);
  expect({
    end: story.end instanceof Error ? [story.end.code, story.end.message] : (story.end ?? state),
    hung: hung.map(({ name }) => name),
    errors: story.calls
      .filter(({ error }) => error)
      .map(({ name, error }) => `${name}: ${error.code} ${error.message}`),
    twice: firsts.filter((task, index) => firsts.indexOf(task) !== index),
    late: story.prompts.filter(({ isLate }) => isLate),
    payments: [...story.payments].filter((key) => key !== `${story.id}:pay:1`),
    requests: (await runtime.listRequests()).filter(own).map(({ sessionId, status }) => `${sessionId} ${status}`),
    sessions: (await runtime.listSessions())
      .filter((info) => own(info) && (info.live || info.turnId))
      .map(({ id, state }) => `${id} ${state}`),
    agents: story.living.flatMap(({ launches }) => launches.filter(({ signal }) => !signal.aborted)).length,
  }).toEqual({
    end: story.isCancelled ? ['cancelled', expect.stringContaining('Workflow')] : outputAfter(story.notes),
    ...{ hung: [], errors: [], twice: [], late: [], payments: [], requests: [], sessions: [], agents: 0 },
  });
}

test('a workflow ends as if nothing had disturbed it, and leaves nothing', {
  timeout: FUZZ_RUNS ? 0 : 600_000,
}, async () => {
  const setting = await newSetting();
  const numRuns = Math.ceil(FUZZ_RUNS / 10) || SAMPLE[backend.server ? 'postgres' : 'sqlite'];
  const endsWell = fc.asyncProperty(scenarios, async (scenario) => {
    const story = new Story(setting, scenario.limits);
    try {
      await check(story, await play(story, scenario));
    } finally {
      await Promise.all(story.hosts.map(({ cut }) => cut()));
    }
  });
  const examples = KNOWN.map((steps) => [{ steps, isCancelled: false, limits: {} }]);
  await fc.assert(endsWell, { seed: Number(FUZZ_SEED), numRuns, examples });
});
