/** What each step of a scenario does. A step with nothing to act on does nothing. */
export const ACTIONS = {
  start: onHost((world, host, { session }) => {
    const id = world.sessionId(session);
    const start = () => host.runtime.startSession({ ...world.optionsOf(id), id });
    world.call(host, 'startSession', start, (handle) => world.keepSession(host, handle));
  }),
  open: onHost((world, host, { session }) => {
    const open = () => host.runtime.openSession(world.sessionId(session), world.overrides);
    world.call(host, 'openSession', open, (handle) => world.keepSession(host, handle));
  }),
  view: onHost((world, host, { session }) => {
    const view = () => host.runtime.viewSession(world.sessionId(session));
    world.call(host, 'viewSession', view, (handle) => world.keepReader(host, handle));
  }),
  run: onHost((world, host, { session, id, onInterrupted }) => {
    const sessionId = world.sessionId(session);
    const options = { ...world.optionsOf(sessionId), permissions: 'allow-reads', sessionId, id, onInterrupted };
    world.call(host, 'run', () => host.runtime.run(promptOf(sessionId, id), { ...options, signal: signalIn(world) }));
  }),
  respond: onHost((world, host, { back, response }) => {
    const id = pick(world.requests, back);
    if (!id) return;
    const respond = () => host.runtime.respond(id, { type: response });
    world.call(host, 'respond', respond, ({ turn }) => world.keepTurn(host, turn));
  }),
  restart: onHost((world, host, { how, host: index }) => {
    world.current[index] = undefined;
    if (how === 'close') world.shutDown(host);
    if (how === 'drain')
      world.closing(
        host,
        'drain',
        () => host.runtime.drain(),
        () => true,
      );
    const gone = how === 'kill' ? world.kill(host) : Promise.resolve();
    world.scheduler.track(gone.then(() => world.boot(index)));
  }),

  send: onHandle('sessions', (world, { host, handle }, { id, whenBusy }) => {
    const prompt = id ? promptOf(handle.id, id) : world.text();
    const send = () => handle.send(prompt, { id: id ?? undefined, whenBusy, signal: signalIn(world) });
    world.call(host, 'send', send, (turn) => world.keepTurn(host, turn));
  }),
  close: onHandle('sessions', (world, { host, handle }, { force }) => {
    // The launches of a session that has been reopened are not an old handle's to end.
    const isOld = ['closed', 'retired'].includes(handle.status.state);
    const own = isOld ? [] : world.agent.launches.filter(({ sessionId }) => sessionId === handle.id);
    world.closing(
      host,
      'session.close',
      () => handle.close({ force }),
      (launch) => own.includes(launch),
    );
  }),
  rewind: onHandle('sessions', (world, { host, handle }, { turn, undo }) => {
    const turns = world.turns.map((each) => each.handle);
    const target = pick(
      (undo ? world.rewinds : turns).filter(({ sessionId }) => sessionId === handle.id),
      turn,
    );
    if (!target) return;
    const rewind = () => handle.rewind(target.id, { files: false });
    world.call(host, 'rewind', rewind, ({ id }) => world.rewinds.push({ id, sessionId: handle.id }));
  }),
  find: onHandle('readers', (world, { host, handle }, { turn }) => {
    const known = world.turns.filter((each) => each.handle.sessionId === handle.id);
    const find = () => handle.turn(pick(known, turn)?.handle.id ?? 't');
    world.call(host, 'session.turn', find, (found) => world.keepTurn(host, found));
  }),
  steer: onHandle('turns', (world, { host, handle }) => world.call(host, 'steer', () => handle.steer(world.text()))),
  cancel: onHandle('turns', (world, { host, handle }) => world.call(host, 'cancel', () => handle.cancel())),
  abort: (world, { back }) => pick(world.controllers, back)?.abort(),

  report({ agent }, { back, what }) {
    const work = pick(agent.working, back);
    if (work) agent.report(work, what);
  },
  behave({ agent }, { call, manner }) {
    agent.manners[call] = manner;
  },
  catchUp: ({ agent }) => agent.catchUp(),
  writes({ faults }, { state }) {
    faults.writes = state;
  },
  /** Time cannot pass inside a callback, so `play` moves it. */
  pass() {},
};

function onHost(act) {
  return (world, step) => world.current[step.host] && act(world, world.current[step.host], step);
}

/** Handles of closed sessions and runtimes stay in use. Only a dead host's are gone. */
function onHandle(list, act) {
  return (world, step) => {
    const held = world[list].filter(({ host }) => !host.isDead);
    if (held.length > 0) act(world, pick(held, step.back), step);
  };
}

const pick = (list, back) => list.at(-1 - (back % list.length));

/** An id must come with the same prompt each time. */
const promptOf = (sessionId, turnId) => `<${sessionId}/${turnId}>`;

function signalIn({ controllers }) {
  controllers.push(new AbortController());
  return controllers.at(-1).signal;
}
