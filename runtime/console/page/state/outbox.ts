import { type ApiError, call, path } from './api.js';
import { draftOf, saveDraft } from './drafts.js';

/** A prompt, or with `turnId` a steer. The server takes an id once. */
interface Sending {
  id: string;
  text: string;
  turnId?: string;
}

/** What is in a session's box. */
export interface Outbox {
  text: string;
  /** The last message, until the server has said whether it took that. */
  unconfirmed?: Sending;
}

/** A session's box. */
export function outboxOf(sessionId: string): Outbox {
  return draftOf(`session.${sessionId}`) ?? { text: '' };
}

/** Changes a session's box. */
export function changeOutbox(sessionId: string, change: Partial<Outbox>): Outbox {
  const outbox = { ...outboxOf(sessionId), ...change };
  saveDraft(`session.${sessionId}`, outbox.text || outbox.unconfirmed ? outbox : undefined);
  return outbox;
}

/** The call to repeat, if the box holds a message that may have arrived already. */
export function repeatOf({ text, unconfirmed }: Outbox): Sending | undefined {
  return unconfirmed?.text.trim() === text.trim() ? unconfirmed : undefined;
}

/**
 * Sends what is in the box as a prompt, or as a steer of a turn. A message that may have arrived goes again exactly as
 * it went, whatever the session is doing by now.
 */
export async function sendOutbox(sessionId: string, steered?: string): Promise<void> {
  const outbox = outboxOf(sessionId);
  // `randomUUID` is missing on a page that is served over plain HTTP from another machine.
  const id = `console-${crypto.getRandomValues(new Uint32Array(3)).join('-')}`;
  const sending = repeatOf(outbox) ?? { id, text: outbox.text, turnId: steered };
  changeOutbox(sessionId, { unconfirmed: sending });
  await post(sessionId, sending).catch((error: ApiError) => {
    // Any other refusal says nothing of an earlier try.
    const isVerdict = error.code === 'turn_not_running' || sending.id === id;
    if (isVerdict && !error.uncertain) changeOutbox(sessionId, { unconfirmed: undefined });
    throw error;
  });
  // What was typed meanwhile stays.
  const { text } = outboxOf(sessionId);
  changeOutbox(sessionId, {
    text: text.startsWith(outbox.text) ? text.slice(outbox.text.length) : text,
    unconfirmed: undefined,
  });
}

function post(sessionId: string, { id, text, turnId }: Sending): Promise<void> {
  if (turnId !== undefined) return call('POST', path`/sessions/${sessionId}/turns/${turnId}/steer`, { id, text });
  return call('POST', path`/sessions/${sessionId}/turns`, { id, prompt: text, whenBusy: 'queue' });
}
