import type { SessionBody } from '../../../http/index.js';
import { address, linkTo } from './address.js';
import { call, path } from './api.js';
import { saveDraft } from './drafts.js';
import { tell } from './messages.js';
import { changeOutbox, sendOutbox } from './outbox.js';
import { privateSignal, whileSignedIn } from './token.js';

/** The name of the draft of a new session. */
export const NEW_SESSION = 'new';

/** Cancels the start that is under way. It is kept here, since a start goes on while another page is looked at. */
export const starting = privateSignal<AbortController | undefined>(undefined);

/** Starts a session, sends its first prompt if there is one, and shows it. A failure is thrown, unless the form has been left. */
export async function startSession(options: object, prompt: string | undefined): Promise<void> {
  const [own, lifetime, form] = [new AbortController(), whileSignedIn(), address.peek()];
  const { signal } = own;
  const end = (): void => {
    if (starting.peek() === own) starting.value = undefined;
  };
  starting.value = own;
  signal.addEventListener('abort', end);
  try {
    // The call is not cut off by a cancel: only its reply names the session to delete.
    const { id } = await call<SessionBody>('POST', '/sessions', options);
    if (signal.aborted) return await call('DELETE', path`/sessions/${id}`);
    if (prompt) await sendFirst(id, prompt);
    if (lifetime.aborted) return;
    if (signal.aborted) return await interrupt(id);
    saveDraft(NEW_SESSION);
    if (address.peek()[0] === 'new') location.replace(linkTo('sessions', id));
  } catch (error) {
    if (address.peek() === form) throw error;
    const text = `The new session could not be started. ${(error as Error).message}`;
    if (!lifetime.aborted && !signal.aborted) tell({ id: NEW_SESSION, tone: 'bad', text });
  } finally {
    end();
  }
}

/** A prompt that is refused waits in the session's own box, and sending it from there shows why. */
function sendFirst(id: string, text: string): Promise<void> {
  changeOutbox(id, { text });
  return sendOutbox(id).catch(() => {});
}

async function interrupt(sessionId: string): Promise<void> {
  const outcome = await call('POST', path`/sessions/${sessionId}/close`, { force: true }).then(
    () => 'The agent is stopped, but it may have begun.',
    ({ message }: Error) => `The agent could not be stopped. ${message}`,
  );
  tell({ id: NEW_SESSION, tone: 'warn', text: `The prompt had gone out when you cancelled. ${outcome}`, sessionId });
}
