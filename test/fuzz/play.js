import { setImmediate } from 'node:timers/promises';
import { collect } from '../support/puppet.js';
import { ACTIONS } from './actions.js';
import { OPENINGS } from './scenarios.js';
import { World } from './world.js';

/** Enough for the longest queue that a scenario can build, and for every deadline. */
const MAX_ROUNDS = 60;

/** Plays a scenario to its end, and gives the record that the guarantees are checked on. */
export async function play(scenario, setting) {
  const world = new World(scenario, setting);
  const unhandled = [];
  const note = (error) => unhandled.push(error);
  process.on('unhandledRejection', note);
  try {
    await world.boot(0);
    await world.boot(1);
    for (const step of [...OPENINGS[scenario.opening], ...scenario.steps]) {
      const gap = take(world, step);
      // Even an `await` of nothing would end the tick.
      if (gap) await gap;
    }
    const hung = await windDown(world);
    return { world, hung, unhandled, journals: await readJournals(world) };
  } finally {
    await Promise.all(world.hosts.map((host) => host.disconnect()));
    process.off('unhandledRejection', note);
  }
}

function take(world, step) {
  const act = () => ACTIONS[step.action](world, step);
  if (step.action === 'pass') return world.pass(step.ms);
  if (step.hook) world.hooks[step.hook].push(act);
  else act();
  return GAPS[step.gap](world);
}

const GAPS = {
  none: () => undefined,
  microtask: () => Promise.resolve(),
  immediate: () => setImmediate(),
  settle: ({ scheduler }) => scheduler.settle().then(scheduler.poll),
};

/** Gives the calls that hung. All but a session's stream must settle before the runtimes close, which could hide that. */
async function windDown(world) {
  await world.scheduler.settle();
  for (const waiting of Object.values(world.hooks)) waiting.length = 0;
  world.faults.writes = 'work';
  world.agent.manners = {};
  const hung = await finishWork(world, ({ name }) => name !== 'session.events');
  for (const host of world.living) world.shutDown(host);
  return new Set([...hung, ...(await finishWork(world))]);
}

/** Has the agent finish all that it gets until the calls have settled, and gives those that have not. */
async function finishWork(world, counts = () => true) {
  const pending = () => world.calls.filter((call) => call.state === 'pending' && !call.host.isDead && counts(call));
  for (let round = 0; round < MAX_ROUNDS && pending().length > 0; round++) {
    world.agent.catchUp();
    for (const work of world.agent.working) world.agent.report(work, 'finish');
    await world.pass(500);
  }
  return pending();
}

/** Has a last host run the turns that were left queued, and read each session's events from the store. */
async function readJournals(world) {
  await Promise.all(world.hosts.map((host) => host.disconnect()));
  const host = await world.boot(0);
  const { runtime } = host;
  const journals = new Map();
  async function read(id) {
    const [info] = await runtime.listSessions({ id });
    if (!info) return;
    if (info.turnId) {
      const session = await runtime.openSession(id);
      await (await session.send(world.text(), { whenBusy: 'queue' })).outcome();
      await session.close();
    }
    journals.set(id, await collect((await runtime.viewSession(id)).events()));
  }
  const readAll = async () => {
    for (const id of world.sessionIds) await read(id);
    await runtime.close();
  };
  const audit = world.call(host, 'audit', readAll);
  await finishWork(world, (call) => call === audit);
  if (audit.state !== 'resolved') throw new Error('The last host could not finish the work.', { cause: audit.error });
  return journals;
}
