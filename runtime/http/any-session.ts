import { type Dispatcher, ReinsError, type Runtime, type Session, type Turn } from '../index.js';

/** What the routes do to a session, whichever process holds it. */
export interface AnySession extends Pick<Session, 'turn' | 'rewind'> {
  send(...args: Parameters<Session['send']>): Promise<Turn>;
  fork(options: Parameters<Dispatcher['fork']>[1]): Promise<{ id: string }>;
}

/** A session of this runtime, which is reopened if need be, or else a way to the process that holds it. */
export async function reachSession(runtime: Runtime, id: string): Promise<AnySession> {
  try {
    return (await runtime.heldSession(id)) ?? (await runtime.openSession(id));
  } catch (error) {
    const dispatcher = dispatcherAfter(error, runtime, id);
    return {
      send: (prompt, options) => dispatcher.send(id, prompt, options),
      turn: async (turnId) => (await runtime.viewSession(id)).turn(turnId),
      rewind: (turnId, options) => dispatcher.rewind(id, turnId, options),
      fork: (options) => dispatcher.fork(id, options),
    };
  }
}

/** Changes the model of a session, whichever process holds it. If none does, it is reopened on that model. */
export async function setSessionModel(runtime: Runtime, id: string, model: string): Promise<void> {
  const held = await runtime.heldSession(id);
  if (held) return held.setModel(model);
  await runtime
    .openSession(id, { model })
    .catch((error: unknown) => dispatcherAfter(error, runtime, id).setModel(id, model));
}

/** Changes a session of this runtime in place, and reopens a closed one. Fails with `session_owned` if another process holds it. */
export async function setSessionCheckpoints(runtime: Runtime, id: string, checkpoints: boolean): Promise<void> {
  const held = await runtime.heldSession(id);
  await (held ? held.setCheckpoints(checkpoints) : runtime.openSession(id, { checkpoints }));
}

/** Reopens a session in another folder. Fails with `session_owned` if another process holds it, since its `onRequest` would be lost. */
export async function moveSession(runtime: Runtime, id: string, cwd: string): Promise<Session> {
  const held = await runtime.heldSession(id);
  await held?.close();
  return runtime.openSession(id, { cwd, onRequest: held?.onRequest });
}

/** Closes a session, whichever process holds it. If none does, `force` ends the turns that it has queued. */
export async function closeSession(runtime: Runtime, id: string, force: boolean): Promise<void> {
  const held = await runtime.heldSession(id);
  await (held ? held.close({ force }) : dispatcherOf(runtime)?.close(id, { force }));
}

/** The way to a session that could not be opened since another process holds it. Any other error is thrown. */
function dispatcherAfter(error: unknown, runtime: Runtime, id: string): Dispatcher {
  const dispatcher = isHeldElsewhere(error, id) && dispatcherOf(runtime);
  if (!dispatcher) throw error;
  return dispatcher;
}

/** It opens here a session whose owner has gone meanwhile. There is none for a store that no other process can reach. */
function dispatcherOf(runtime: Runtime): Dispatcher | undefined {
  const openHere = async (id: string): Promise<void> => {
    await runtime.openSession(id).catch((error: unknown) => isHeldElsewhere(error, id) || Promise.reject(error));
  };
  try {
    return runtime.dispatcher(openHere);
  } catch (error) {
    if (error instanceof ReinsError && error.code === 'invalid_options') return undefined;
    throw error;
  }
}

/** The same code with another id means that another session has its conversation. */
function isHeldElsewhere(error: unknown, id: string): boolean {
  return error instanceof ReinsError && error.code === 'session_owned' && error.sessionId === id;
}
