import { liveSource } from '../core/events/live-source.js';
import { respond } from '../core/requests/respond.js';
import { restoreSchema } from '../core/schema/compile-schema.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { OwnerCall } from '../core/session/owner-calls.js';
import { takeRunTurn } from './run/hold-run.js';
import { refuseHeldByRun, sendTurn } from './send-turn.js';
import { Session } from './session.js';
import { SessionView } from './session-view.js';

/** Does what another runtime asks of a session. Returns nothing if this runtime does not hold that. */
export function takeOwnerCall(
  sessions: LiveSessions,
  sessionId: string,
  call: OwnerCall,
): Promise<unknown> | undefined {
  const driver = sessions.find(sessionId);
  if (!driver || driver.isEnding) return undefined;
  if (call.type === 'respond' && call.unlessHandled && driver.config.options.onRequest) return Promise.resolve();
  if (call.type === 'respond') return respond(sessions, call.requestId, call.response);
  if (call.type === 'close') return new Session(driver, sessions).close({ force: call.force });
  if (call.type === 'rewind') return new Session(driver, sessions).rewind(call.turnId, call.options);
  if (call.type === 'fork') return new Session(driver, sessions).fork(call.options).then(() => true);
  if (call.type === 'setModel') return new Session(driver, sessions).setModel(call.model);
  if (call.type === 'send') {
    const { turnId: id, input, whenBusy } = call;
    const schema = input.outputSchema && restoreSchema(input.outputSchema);
    const prepared = { id, input, whenBusy, schema };
    if (call.run) return takeRunTurn(sessions, driver, call.run, prepared).then(() => true);
    refuseHeldByRun(driver);
    return sendTurn(driver, Promise.resolve(prepared)).then(() => true);
  }
  const found = new SessionView(liveSource(driver)).turn(call.turnId);
  return found.then(
    (turn): Promise<unknown> => (call.type === 'cancel' ? turn.cancel() : turn.steer(call.text, call.options)),
  );
}
