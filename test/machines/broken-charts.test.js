import { exploreLifecycle, INVARIANTS, lifecycleModels, proveLifecycle, transitionTests } from 'agent-reins/graph';
import { describe, expect, test, vi } from 'vitest';
import { mutate, mutateTree } from './mutate.js';

// The proof's own tests: each invariant must catch a chart that was broken for it.

const [plain, failStop, leased, borrowed] = lifecycleModels.session.inputs;
const tell = (type) => ({ type: 'tellAgent', params: { type } });
const queuedOnly = ({ event }) => event.type !== 'send' || event.route === 'queued';
const without = (actions, name) => actions.filter((action) => action !== name);

/** By invariant: what is broken, in which machine and state, how, and the input and the moves that show it, if the usual do not. */
const MUTANTS = {
  'no machine throws': [['a message to nobody', 'session live.idle', (s) => (s.on.send = { actions: 'failTurn' })]],
  'a turn has at most one terminal event': [
    [
      'a second terminal event',
      'turn ending',
      (s) => (s.always[1].actions = [s.always[1].actions, s.always[1].actions]),
    ],
  ],
  'a request is settled at most once': [
    ['an expiry is settled twice', 'request expired', (s) => (s.entry = [s.entry, s.entry])],
  ],
  'no request is pending after its turn': [
    ['a turn does not wait for its requests', 'turn ending', (s) => delete s.always[2].guard],
  ],
  'no prompt, answer or cancel is sent twice': [
    [
      'an unconfirmed prompt is sent again',
      'turn active.admitting',
      (s) => (s.after.turnStart = { target: 'admitting', reenter: true }),
    ],
    ['an uncertain answer may be given again', 'request answering', (s) => delete s.invoke.onDone[1].guard],
  ],
  'a session never has two processes': [
    ['an agent that is awake is woken', 'turn active.unsent.queued.placed', (s) => delete s.always[0].guard],
  ],
  'an agent is told nothing before its launch': [
    ['an agent that sleeps is not woken', 'turn active.unsent.queued.placed', (s) => s.always.shift()],
  ],
  'a launch is tried once more, afresh, exactly if no conversation is lost or the caller allows that': [
    ['any conversation is dropped', 'startup starting.opening.resuming', (s) => delete s.on['agent.refused'].guard],
    ['a waking never starts afresh', 'turn active.unsent.queued.waking.resuming', (s) => delete s.on],
    [
      'a launch is tried without end',
      'startup starting.opening.startingAfresh',
      (s) => (s.on = { 'agent.refused': { guard: 'mayStartAfresh', target: 'startingAfresh', reenter: true } }),
    ],
  ],
  'a prompt goes out only once the store has been told of that': [
    ['a dispatch is not marked', 'turn active.unsent.dispatching', (s) => delete s.entry, plain, queuedOnly],
    ['a lost mark is done without', 'turn active.unsent.dispatching.writing', (s) => s.invoke.onDone.shift()],
  ],
  'a turn waits for a failed store exactly if that may have it without the mark of its dispatch': [
    ['every dispatch is retried', 'turn active.unsent.dispatching.writing', (s) => delete s.invoke.onDone[0].guard],
  ],
  'a turn that waits out usage limits looks for one before it takes a slot, and again before it goes on': [
    ['a limit that is met in line is missed', 'turn active.unsent.queued.waiting', (s) => s.invoke.onDone.shift()],
  ],
  'a turn that is not sent ends without a word to the agent': [
    [
      'a queued turn is cancelled at the agent',
      'turn active.unsent',
      (s) => s.on.cancel.actions.unshift(tell('cancel')),
    ],
  ],
  "a steer is taken or refused before the agent's own end counts": [
    ['the end does not wait for a steer', 'turn active.finishing', (s) => delete s.always[4].guard],
  ],
  "a caller's cancel is stored, or ends the turn at once": [
    ['a held cancel is not stored', 'turn active.admitting', (s) => s.on.cancel.actions.pop()],
  ],
  'a turn stays for the next owner exactly if its queue is kept and it is not dispatched': [
    ['a closed, unsent turn is interrupted', 'turn active.unsent.queued', (s) => delete s.on.close, leased],
    ['a forced close leaves the turn', 'turn active.unsent.queued', (s) => delete s.on.close.guard],
  ],
  'a turn is postponed only for a usage limit, and never once its caller has cancelled it': [
    [
      'any turn in line is postponed',
      'turn active.unsent.queued.checkingLimit',
      (s) => delete s.invoke.onDone[0].guard,
    ],
    ['a limit that is known is run into', 'turn active.unsent.queued.checkingLimit', (s) => s.invoke.onDone.shift()],
  ],
  'a turn that fails to be stored is retracted exactly if the store certainly lacks it': [
    [
      'an unstored turn is not retracted',
      'turn active.unsent.dispatching',
      (s) => s.on['store.failed'].shift(),
      failStop,
    ],
  ],
  'a request is parked only if it can be answered later': [
    ['every request is parked', 'request pending', (s) => delete s.on.park[0].guard, leased],
  ],
  'a turn is parked only together with all its requests': [
    ['an answer on its way is parked over', 'request pending', (s) => delete s.on.respond.actions],
  ],
  'a session sleeps or parks only when a check has just found nothing to lose': [
    ['a sleep ignores its check', 'session live.drowsy', (s) => delete s.invoke.onDone[0].guard],
    [
      'a parking ignores its check',
      'turn active.working.awaitingInput.checking',
      (s) => delete s.invoke.onDone[0].guard,
    ],
  ],
  'a draining session lets its turn end, and starts no other': [
    ['a drain is forgotten', 'session live.busy', (s) => s.invoke.onDone.splice(3, 1), leased],
    [
      'a drain interrupts',
      'session live.busy.running',
      (s) => (s.on.drain.actions = ['noteQueue', 'interruptTurn']),
      leased,
    ],
  ],
  'queued turns wait for the continuation that a session was opened for': [
    ['a borrowed session is not reserved', 'session live.starting', (s) => s.invoke.onDone.splice(2, 1), borrowed],
  ],
  'a lost lease kills the agent and closes the journal at once': [
    [
      'the agent winds down after a lost lease',
      'session live.busy',
      (s) => (s.on['lease.lost'].actions = without(s.on['lease.lost'].actions, 'killAgent')),
      leased,
    ],
    ['the journal outlives the lease', 'session live.busy', (s) => s.invoke.onDone.shift(), leased],
  ],
  'nothing is sent to the agent after a lease is lost': [
    ['a lost lease is a cancel', 'turn active.working', (s) => (s.on['lease.lost'] = 'cancelling'), leased],
  ],
  'a success is replaced if its write fails or its lease is lost first': [
    ['a failed write leaves a success', 'turn confirming', (s) => delete s.on['store.failed'], failStop],
  ],
  'a session announces the end that it was first given a reason for, and waits for that to be stored': [
    ['a loss closes', 'session live.idle', (s) => (s.on.lost.actions.params = 'closed')],
  ],
  "the turns in a session's queue end with it, or stay if they are to be kept": [
    ['the queue is forgotten', 'session ending.recording', (s) => s.entry.shift()],
  ],
  'a session that becomes ready looks at its queue': [
    ['a sleeping session ignores its queue', 'session asleep.sleeping', (s) => s.entry.pop()],
  ],
  'a turn that begins leaves the queue': [
    ['a turn stays in the queue', 'session live.idle', (s) => delete s.on.send.actions],
  ],
  'a session offers its slot only once its caller has it, and grows drowsy only when idle or asked': [
    ['a new session is spare', 'session live.starting', (s) => (s.invoke.onDone[3].target = 'idle')],
  ],
  'a start succeeds exactly when it is confirmed, and otherwise frees its id': [
    ['a start is not confirmed', 'startup starting.committing', (s) => (s.invoke.onDone = '#startup.started')],
  ],
  'a machine ends in the state that its result names': [
    ['a success ends as failed', 'turn ending', (s) => (s.always[1].target = 'failed')],
  ],
  'a worktree is made exactly if the session needs one, and before its agent is launched': [
    ['no worktree is made', 'startup starting.waiting', (s) => (s.invoke.onDone[0].target = 'opening')],
  ],
  'no agent is launched and no turn goes out without a slot': [
    ['a direct turn takes no slot', 'turn active.unsent.accepted', (s) => delete s.always[1].actions],
  ],
  'a turn that has a slot and an agent is dispatched at once': [
    ['a direct turn is queued', 'turn active.unsent.accepted', (s) => s.always.splice(1, 1)],
  ],
  'a turn is announced when the agent takes it': [
    ['a start is not announced', 'turn active.admitting', (s) => delete s.on['agent.accepted'][1].actions],
  ],
  'a turn is put down to a loss exactly if the agent or the store was lost': [
    ['a timeout counts as a loss', 'turn active.admitting', (s) => delete s.after.turnStart.actions],
  ],
  'a turn that must be stored is not sent after its write has failed': [
    [
      'a failed write is ignored',
      'turn active.unsent.dispatching',
      (s) => s.on['store.failed'].pop(),
      plain,
      () => true,
    ],
  ],
  'a cancelled turn gets no further prompt, and does not count as a failure of the agent': [
    ['a repair follows a cancel', 'turn active.reviewing', (s) => s.invoke.onDone.splice(1, 1)],
  ],
  'a turn is parked if a check finds nothing to lose': [
    ['a refused answer keeps the process', 'request answering', (s) => s.invoke.onDone[1].actions.pop()],
  ],
  'only an answer that asks for it is reviewed': [
    ['a failed repair is reviewed', 'turn active.finishing', (s) => delete s.always[2].actions],
  ],
  'an answer that does not fit is asked for again exactly while the turn has repairs left and is not cancelled': [
    ['repairs are not counted', 'turn active.reviewing', (s) => s.invoke.onDone[3].actions.shift()],
    ['no answer is repaired', 'turn active.reviewing', (s) => s.invoke.onDone.splice(3, 1)],
  ],
  "the agent's own end counts only once the refusals that came with it are listed, or that has taken too long": [
    ['a refusal is left out', 'turn active.finishing', (s) => s.always.shift()],
  ],
  'the caller of a steer learns how it ended': [
    ['a steer is never settled', 'turn active', (s) => s.on['xstate.done.actor.steer'][0].actions.shift()],
  ],
  'a request is settled as what ended it': [
    ['a withdrawal counts as a timeout', 'request pending', (s) => (s.on['agent.withdrew'].actions.params = 'timeout')],
  ],
  'an agent that goes on gets a reply to each request that it has not withdrawn': [
    ['an expired request is not dismissed', 'request pending', (s) => s.on.expire.actions.pop()],
  ],
  'a turn with a budget gets a prompt exactly when a reading has just found room': [
    ['a repair skips the budget', 'turn active.reprompting', (s) => (s.always[1].target = 'admitting'), failStop],
  ],
  'budgets are watched while the agent works, and a spent one stops it at once': [
    ['a spent budget is ignored', 'turn active.working', (s) => delete s.on['budget.spent'], failStop],
  ],
  'a turn fails for its budget exactly if a reading refuses it or comes too late': [
    ['a stop for a budget never asks', 'turn active.finishing', (s) => s.always.splice(3, 1), failStop],
  ],
  'a request to raise a budget is made when a reading calls for one, and its end leads to another reading or a stop': [
    ['nobody is asked', 'turn active.budgeting.reading', (s) => delete s.invoke.onDone[1].actions, failStop],
  ],
  'a turn with checkpoints has its files recorded once it has an agent, and is dispatched exactly when they are': [
    ['a turn goes out unrecorded', 'turn active.unsent.queued.ready', (s) => s.always.shift()],
  ],
  'a turn fails for its checkpoint exactly if the first one fails or comes too late': [
    [
      'a late checkpoint is put down to the agent',
      'turn active.unsent.queued.checkpointing',
      (s) => (s.after.checkpoint.actions.params = 'not_woken'),
    ],
  ],
  "the agent's own end counts as soon as the files are recorded after it, or that has taken too long": [
    ['a turn ends unrecorded', 'turn active.finishing', (s) => s.always.splice(1, 1)],
  ],
  'the checkpoint after a turn is given up exactly if it takes too long': [
    ['a late checkpoint goes unnoted', 'turn active.checkpointing', (s) => delete s.after.checkpoint.actions],
  ],
  'a rewind begins when it is offered, and keeps turns waiting until it is over': [
    ['a turn cuts into a rewind', 'session live.rewinding', (s) => (s.on = { ...s.on, send: 'busy' })],
  ],
  'after a rewind, a session sleeps exactly if it has no agent': [
    ['a session is idle with no agent', 'session live.rewinding', (s) => delete s.invoke.onDone[0].guard],
  ],
  'no prompt goes to an agent whose sandbox may show a denied path': [
    ['a sandbox is not looked at', 'turn active.unsent.queued.placed', (s) => s.always.splice(1, 1)],
    ['a further prompt goes to the old sandbox', 'turn active.reprompting', (s) => s.always.shift()],
  ],
  'a sandbox is looked at only if it may be outdated, and is replaced exactly if it is and can be': [
    ['every agent is surveyed', 'turn active.unsent.queued.placed', (s) => delete s.always[1].guard],
  ],
  'no turn is dropped without a terminal event': [
    ['a close drops the turn', 'session live.busy', (s) => (s.on.close = '#session.ending')],
  ],
  'nothing uncertain returns to idle or to sleep': [
    ['an uncertain turn goes to idle', 'session live.busy', (s) => s.invoke.onDone.splice(2, 1)],
  ],
  'a session that is asleep, retired or closed holds no process': [
    ['a close skips the release', 'session ending', (s) => (s.initial = 'recording')],
    ['a release is only waited for', 'session asleep.releasing', (s) => delete s.invoke],
    ['a failed start keeps its agent', 'startup rollingBack', (s) => (s.initial = 'freeingId')],
  ],
  'where a success must be stored to count, its turn lasts until it is': [
    ['a success is not confirmed', 'turn ending', (s) => s.always.shift(), failStop],
  ],
  'the agent is heard exactly while it has a prompt': [
    ['the agent is not heard while it stops', 'turn active.cancelling', (s) => delete s.tags],
    ['the agent is heard after its end', 'turn active.reviewing', (s) => (s.tags = 'hearsAgent')],
  ],
  'a session with nothing to do closes exactly if no caller has it': [
    ['every idle session closes', 'session live.idle', (s) => delete s.on['queue.empty'].guard],
    ['a borrowed session sleeps on', 'session asleep.sleeping', (s) => delete s.on['queue.empty'], borrowed],
  ],
  'a session that could spare its process gives it up when its next turn waits for a usage limit': [
    ['a held turn keeps its process', 'session live.idle.resting', (s) => delete s.on['queue.held']],
  ],
  'no order of a caller, report of the agent, result of a step or loss is ignored': [
    ['a start ignores a drain', 'session live.starting', (s) => delete s.on.drain],
  ],
  'a session that has to end stops its start or its turn at once, and waits for nobody': [
    ['a close lets the turn run', 'session live.busy', (s) => s.on.close.actions.pop()],
  ],
  'a session ends as it has announced, or unannounced if it never started': [
    ['a closed session is retired', 'session ending.recording', (s) => s.invoke.onDone.shift()],
  ],
  'those who wait for a slot know how the session uses its own': [
    ['a busy session seems spare', 'session live.busy', (s) => delete s.entry],
  ],
  'a process that only waits for a person is offered to others in time': [
    ['a kept process is kept for ever', 'session live.idle.kept', (s) => delete s.after],
  ],
  'every turn has a way to its terminal event': [
    ['an end that never comes', 'turn ending', (s) => s.always.splice(1, 1)],
  ],
  'every wait has a deadline, or is for a person, a slot or a rewind, which has deadlines of its own': [
    ['no cancel timeout', 'turn active.cancelling', (s) => delete s.after],
    ['no turn timeout', 'turn active.working.running', (s) => delete s.after.turn],
    ['no command timeout', 'command sending', (s) => delete s.after],
    ['no startup timeout', 'startup starting.opening', (s) => delete s.after],
  ],
};

/** One request at a time, on a caller's turn, is enough to show each of these. */
const allow = ({ event }, { tree }) =>
  event.id !== 'b' &&
  !event.named &&
  event.route !== 'byAgent' &&
  !(event.type === 'steer' && tree['session/turn/request.a']);

describe('a broken machine is caught', () => {
  const mutants = Object.entries(MUTANTS).flatMap(([invariant, some]) =>
    some.map((one) => [...one.slice(0, 3), invariant, ...one.slice(3)]),
  );

  test.each(mutants)('%s', (_, where, change, invariant, input = plain, bound = allow) => {
    // XState warns of the messages that a broken chart sends to actors that have ended.
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const machine = mutateTree(...where.split(' '), change);
    const { isBad, breaches } = INVARIANTS.find(({ name }) => name === invariant);
    const vertices = exploreLifecycle({ inputs: [input], allow: bound, machine, until: isBad });
    expect(breaches(vertices).length).toBeGreaterThan(0);
  });

  test('every invariant has such a test', () => {
    expect(Object.keys(MUTANTS)).toEqual(INVARIANTS.map(({ name }) => name));
  });

  test('the error is a shortest trace', () => {
    const machine = mutateTree('startup', 'starting.committing', (state) => delete state.after);
    expect(() => proveLifecycle({ inputs: [plain], allow, machine })).toThrow(
      /:\n {2}1\. startup: reconcile done → .*\n {2}2\. .*\n {2}3\. startup: agent.accepted → session live.starting, startup starting.committing$/,
    );
  });

  test('a transition that nothing can take fails the coverage test by name', () => {
    const model = lifecycleModels.request;
    const shadowed = mutate(model.machine, 'raised', (state) => state.always.push({ target: 'expired' }));
    expect(transitionTests(shadowed, model).at(-1).run).toThrow(
      /1 of \d+ .*\n.*request\.raised: always #2 → request\.expired/,
    );
  });

  test('a new transition is tested without a new sample', () => {
    const model = lifecycleModels.command;
    const grown = mutate(model.machine, 'sending', (state) => (state.on.novel = 'rejected'));
    const tests = transitionTests(grown, model);
    expect(tests.map(({ name }) => name)).toContain('start, novel → rejected');
    for (const { run } of tests) run();
  });
});
