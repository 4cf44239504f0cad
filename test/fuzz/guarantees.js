import { isDeepStrictEqual } from 'node:util';
import { isTerminal, ReinsError } from 'agent-reins';

/** Each takes the record of a scenario, and yields a sentence for each breach. */
const GUARANTEES = [
  callsSettle,
  errorsAreExpected,
  turnsEndOnce,
  requestsSettleOnce,
  agentHearsOnce,
  seqRises,
  replayEqualsLive,
  eventsAgreeWithOutcome,
  agentsAreClosed,
  rewindsHold,
];

export const breachesOf = (record) => GUARANTEES.flatMap((guarantee) => [...guarantee(record)]);

function* callsSettle({ hung, unhandled }) {
  for (const { name } of hung) yield `${name} never settled`;
  for (const error of unhandled) yield `a rejection was unhandled: ${error?.stack}`;
}

/** A scenario gives only valid input. */
function* errorsAreExpected({ world, journals }) {
  for (const { name, error } of world.calls.filter(({ state }) => state === 'rejected')) {
    const isExpected = error instanceof ReinsError && !error.code.startsWith('invalid_') && !isBug(error);
    if (!isExpected) yield `${name} failed with ${error?.stack}`;
  }
  for (const { type, data } of [...world.hosts.flatMap(({ seen }) => seen), ...[...journals.values()].flat()]) {
    if (data.error && isBug(data.error)) yield `${type} has the error: ${data.error.message}`;
  }
}

function* turnsEndOnce({ world, journals }) {
  for (const [id, events] of journals) {
    for (const turnId of new Set(events.map((event) => event.turnId).filter(Boolean))) {
      const own = events.filter((event) => event.turnId === turnId);
      const isWhole = own.filter(isTerminal).length === 1 && isTerminal(own.at(-1));
      if (!isWhole || own.findLastIndex(isOf('turn.queued')) !== 0) yield `turn ${id}/${turnId} has ${typesIn(own)}`;
    }
  }
  for (const { handle, outcome } of world.turns.filter(({ handle }) => isKept(world, handle.sessionId))) {
    const end = journals.get(handle.sessionId)?.find((event) => event.turnId === handle.id && isTerminal(event));
    if (!end) yield `the accepted turn ${handle.id} has no stored end`;
    else if (outcome.value && outcome.value.status !== end.data.status) {
      yield `turn ${handle.id} was ${outcome.value.status}, and is stored as ${end.data.status}`;
    }
  }
}

/** The response to a parked request belongs to the turn that takes it up, so it is counted apart. */
function* requestsSettleOnce({ journals }) {
  for (const events of journals.values()) {
    for (const { data, turnId } of events.filter(isOf('request.created'))) {
      const end = events.findIndex((event) => event.turnId === turnId && isTerminal(event));
      const settles = ({ type, data: { id } }) => id === data.id && type !== 'request.created';
      const [before, after] = [events.slice(0, end).filter(settles), events.slice(end).filter(settles)];
      if (before.length !== 1 || after.length > (before[0].type === 'request.parked' ? 1 : 0)) {
        yield `a request has ${typesIn(before)} before its turn's end, and ${typesIn(after)} after it`;
      }
    }
  }
}

/** A prompt that carries on interrupted work quotes the first, so only a caller's own text counts. */
function* agentHearsOnce({ world: { agent } }) {
  for (const { replies } of agent.asks) if (replies > 1) yield `the agent got ${replies} replies to one request`;
  const texts = agent.inputs.filter((text) => text.startsWith('<')).flatMap((text) => text.match(/<[^>]+>/g));
  for (const [index, text] of texts.entries()) if (texts.indexOf(text) < index) yield `the agent got ${text} twice`;
}

function* seqRises({ world, journals }) {
  const streams = [...world.readers, ...world.turns].map(({ events }) => events.value ?? []);
  const live = world.hosts.flatMap(({ seen }) => [...world.sessionIds].map((id) => ofSession(seen, id)));
  for (const events of [...journals.values(), ...streams, ...live]) {
    const fall = events.find((event, index) => index > 0 && event.seq <= events[index - 1].seq);
    if (fall) yield `seq does not rise at ${fall.type}: ${events.map(({ seq }) => seq)}`;
  }
}

function* replayEqualsLive({ world, journals }) {
  for (const id of world.sessionIds) {
    const stored = journals.get(id) ?? [];
    for (const host of world.hosts) {
      for (const event of ofSession(host.seen, id)) {
        const twin = stored.find(({ seq }) => seq === event.seq);
        const mayBeLost = !isKept(world, id) || (host.isDead && event.type === 'message.delta');
        if (isUnconfirmed(world, id) && event.type === 'turn.failed' && twin?.type === 'turn.completed') continue;
        if (twin ? !isSame(twin, event) : !mayBeLost) yield `the live ${event.type} is stored as ${twin?.type}`;
      }
    }
    if (!isKept(world, id)) continue;
    for (const { events } of world.readers.filter(({ handle, events }) => handle.id === id && events.value)) {
      const read = ofSession(events.value, id);
      if (!isSame(read, stored.slice(0, read.length))) yield `a reader got ${typesIn(read)} of ${typesIn(stored)}`;
    }
  }
}

function* eventsAgreeWithOutcome({ world }) {
  for (const { events, outcome } of world.turns) {
    if (events.state === 'pending' || outcome.state === 'pending') continue;
    const last = events.value?.at(-1);
    const byEvents = events.error?.code ?? (last && isTerminal(last) ? last.data.status : 'no terminal event');
    const byOutcome = outcome.error?.code ?? outcome.value.status;
    if (byEvents !== byOutcome) yield `events() ended with ${byEvents}, and outcome() with ${byOutcome}`;
  }
}

function* agentsAreClosed({ world }) {
  for (const { name, leftOpen } of world.calls) if (leftOpen) yield `${name} left an agent open`;
  for (const { sessionId, hasRival } of world.agent.launches) if (hasRival) yield `${sessionId} had two agents at once`;
}

function* rewindsHold({ world, journals }) {
  for (const [id, events] of [...journals].filter(([id]) => isKept(world, id))) {
    const rewinds = events.filter(isOf('session.rewound')).map(({ data }) => data);
    for (const made of world.rewinds.filter(({ sessionId }) => sessionId === id))
      if (rewinds.filter((stored) => stored.id === made.id).length !== 1) yield 'a rewind is not stored once';
    const rewound = new Set();
    for (const { rewoundTurns, restoredTurns } of rewinds) {
      for (const turnId of rewoundTurns) rewound.add(turnId);
      for (const turnId of restoredTurns) rewound.delete(turnId);
    }
    const { nativeId } = events.findLast(({ data }) => data.nativeId)?.data ?? {};
    const known = world.agent.conversations.get(nativeId) ?? [];
    // After a rewind to the very start, the session names no conversation until its next launch.
    if (events.findLastIndex(({ data }) => data.nativeId) < events.findLastIndex(isOf('session.rewound'))) continue;
    for (const { turnId, data } of events.filter(isOf('turn.queued')))
      if (rewound.has(turnId) && data.prompt.startsWith('<') && known.includes(data.prompt))
        yield `the agent still knows the rewound ${data.prompt}`;
  }
}

/** Whether all that happened in a session must be in the store: not if an owner ended while its writes failed. */
const isKept = (world, id) => ![...world.faults.unwritten.values()].includes(id) && !isUnconfirmed(world, id);
/** Under `storeFailure: 'stop'`, a turn whose success was stored with no reply fails live, and replays as completed. */
const isUnconfirmed = ({ scenario, faults }, id) => scenario.storeFailure === 'stop' && faults.unconfirmed.has(id);
const isBug = ({ message }) => message.includes('a bug to report');
const isOf = (type) => (event) => event.type === type;
const typesIn = (events) => `[${events.map(({ type }) => type).join(' ')}]`;
/** The store holds JSON, which drops what is undefined. */
const isSame = (...pair) => isDeepStrictEqual(...JSON.parse(JSON.stringify(pair)));
/** `store.failed` is never stored, and has no seq of its own. */
const ofSession = (events, id) => events.filter(({ sessionId, type }) => sessionId === id && type !== 'store.failed');
