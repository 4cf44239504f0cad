// Plays Pi's side of the RPC mode, our extension included, for faults that the real CLI cannot be made to show.
import { next, send } from '../../support/stand-in-stdio.js';

const reply = ({ id }, fields) => send({ type: 'response', id, success: true, ...fields });
const status = (statusKey, statusText) =>
  send({ type: 'extension_ui_request', id: 'status', method: 'setStatus', statusKey, statusText });

async function select() {
  const command = await next();
  const route = { baseUrl: '', credential: 'caller', foreignHeaders: [], redefined: false };
  status('bridge', JSON.stringify({ route, takesImages: false }));
  reply(command, { data: { disposition: 'handled' } });
}

const cli = {
  send,
  /** The next frame from the host. */
  next,
  reply,
  /** Waits for the next prompt, and gives its command. */
  prompt: () => select().then(next),
  /** Ends a run with one message. */
  settle: (text, stopReason = 'stop', more = {}) =>
    send(
      { type: 'message_end', message: { role: 'assistant', content: [{ type: 'text', text }], stopReason, ...more } },
      { type: 'agent_settled', aborted: false },
    ),
};

/** Answers the handshake, then runs a scenario. Without `greet`, it is a Pi that has not loaded our extension. */
export async function play(scenario, greet) {
  status('reins-version', '1.11.0');
  if (greet) status('reins', 'bridge');
  const model = { provider: 'scripted', id: 'main' };
  reply(await next(), { data: { model, thinkingLevel: 'off', sessionId: 'reported', messageCount: 0 } });
  await select();
  await scenario(cli);
}
