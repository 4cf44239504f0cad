import fc from 'fast-check';

// A scenario is plain data, so that fast-check can shrink it and a failure can be played again.
// The first choice of each list is the plainest, which is what shrinking aims for.

const among = (...values) => fc.constantFrom(...values);
const flag = among(false, true);
const host = among(0, 0, 0, 1);
const session = among('a', 'a', 'b');
/** Counts back from the newest handle, request or prompt. */
const back = among(0, 0, 0, 1, 1, 2, 3);
const response = among('approve', 'approve', 'deny', 'cancel');
/** How the agent takes a call. `sync` has it do all its reporting before the call returns. */
const manner = among('normal', 'sync', 'slow', 'refuse', 'crash');

/** Each action's weight and arguments. */
const ACTIONS = {
  send: [8, { back, id: among(null, null, 't', 'u'), whenBusy: among('queue', 'queue', 'reject') }],
  steer: [4, { back }],
  cancel: [4, { back }],
  respond: [5, { host, back, response }],
  rewind: [3, { back, turn: back, undo: among(false, false, true) }],
  abort: [1, { back }],
  close: [3, { back, force: flag }],
  open: [5, { host, session }],
  start: [2, { host, session }],
  view: [1, { host, session }],
  find: [3, { back, turn: back }],
  run: [3, { host, session: among('r', 'r', 'a'), id: among('t', 'u'), onInterrupted: among('continue', 'fail') }],
  restart: [3, { host, how: among('close', 'drain', 'kill', 'kill') }],
  report: [
    10,
    {
      back,
      what: among('finish', 'finish', 'ask', 'ask', 'ask', 'say', 'withdraw', 'fail', 'crash', 'limit', 'endlessLimit'),
    },
  ],
  behave: [2, { call: among('prompt', 'open', 'cancel', 'steer', 'reply', 'close'), manner }],
  catchUp: [1, {}],
  writes: [1, { state: among('work', 'fail', 'failAfterCommit') }],
  pass: [3, { ms: among(100, 600, 2500) }],
};

/** What separates a step from the next. */
const gap = among('settle', 'settle', 'settle', 'none', 'none', 'microtask', 'immediate');

/** A step with a hook is put off until that happens, and is then taken from inside the callback. */
const hook = fc.oneof(
  { weight: 6, arbitrary: fc.constant(null), withCrossShrink: true },
  { weight: 1, arbitrary: among('event', 'terminal', 'onRequest', 'abort') },
);

const step = fc.oneof(
  ...Object.entries(ACTIONS).map(([action, [weight, args]]) => ({
    weight,
    arbitrary: fc.record({ action: fc.constant(action), ...args, gap, hook }, { noNullPrototype: true }),
  })),
);

const START = { action: 'start', host: 0, session: 'a', gap: 'settle' };
const SEND = { action: 'send', back: 0, id: null, whenBusy: 'queue', gap: 'settle' };
const ASK = { action: 'report', back: 0, what: 'ask', gap: 'settle' };
const KILL = { action: 'restart', host: 0, how: 'kill', gap: 'settle' };
const FINISH = { ...ASK, what: 'finish' };
const REWIND = { action: 'rewind', back: 0, turn: 0, undo: false, gap: 'none' };
const OPEN = { ...START, action: 'open' };
const RUN = { action: 'run', host: 0, session: 'r', id: 't', onInterrupted: 'continue', gap: 'settle' };

/** Steps to begin with, since chance alone seldom gets this far. */
export const OPENINGS = {
  idle: [START],
  running: [START, SEND],
  queued: [START, SEND, SEND],
  asking: [START, SEND, SEND, ASK],
  postponed: [START, SEND, SEND, { ...ASK, what: 'limit' }],
  parked: [START, SEND, ASK, KILL],
  reopened: [START, { action: 'close', back: 0, force: false, gap: 'settle' }, OPEN, SEND],
  rewinding: [START, SEND, FINISH, SEND, FINISH, REWIND],
  interruptedRun: [START, RUN, ASK, KILL, RUN],
};

export const scenarios = fc.record(
  {
    opening: among(...Object.keys(OPENINGS)),
    limits: among({}, { idleMs: 500 }, { idleMs: 500, processes: 1 }, { idleMs: 500, runningTurns: 1 }),
    storeFailure: among('degrade', 'stop'),
    onRequest: among('absent', 'absent', 'approve', 'slow', 'throw'),
    onUsageLimit: among('fail', 'wait', 'wait'),
    nativeSteer: flag,
    steps: fc.array(step, { maxLength: 30, size: 'max' }),
  },
  { noNullPrototype: true },
);
