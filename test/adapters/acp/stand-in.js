// Plays an agent's side of ACP, for what no real agent can be made to show.
import { on } from 'node:events';
import { createInterface } from 'node:readline';

export { setTimeout as delay } from 'node:timers/promises';

const lines = on(
  createInterface({ input: process.stdin }).on('close', () => process.exit()),
  'line',
);
const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...frame })}\n`);
const next = async () => JSON.parse((await lines.next()).value[0]);
const update = (update, sessionId = 's') => send({ method: 'session/update', params: { sessionId, update } });
const reply = ({ id }, result) => send({ id, result });
let lastId = 0;

const cli = {
  send,
  /** The next frame from the host. */
  next,
  update,
  reply,
  say: (text, messageId) =>
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text }, messageId }),
  end: (prompt, stopReason = 'end_turn', more = {}) => reply(prompt, { stopReason, ...more }),
  /** Sends a request, and gives the result or the error in the host's next frame. */
  async request(method, params) {
    send({ id: ++lastId, method, params: { sessionId: 's', ...params } });
    const { result, error } = await next();
    return result ?? error;
  },
  /** Asks permission, offering the lasting option first. */
  ask: (toolCall, kinds = ['allow_always', 'allow_once', 'reject_always', 'reject_once'], sessionId = 's') =>
    cli.request('session/request_permission', {
      sessionId,
      toolCall: { toolCallId: `t${lastId}`, ...toolCall },
      options: kinds.map((kind) => ({ kind, optionId: `id:${kind}` })),
    }),
  /** Serves a prompt by `work`, and answers with what that returns as JSON. */
  async turn(work) {
    const prompt = await next();
    cli.say(JSON.stringify(await work(prompt)));
    cli.end(prompt);
  },
};

/** Answers the handshake, opens a new session unless `opens` is false, and runs a scenario. */
export async function play(scenario, { handshake, opens = true }) {
  // The guard of acp:claude-code starts the program a second time, as Claude Code.
  while (process.argv.includes('--cli')) {
    const response = { account: {}, current_permission_mode: 'default', sources: [], applied: { model: 'any' } };
    send({
      type: 'control_response',
      response: { subtype: 'success', request_id: (await next()).request_id, response },
    });
  }
  const initialize = await next();
  reply(initialize, { protocolVersion: 1, ...handshake });
  if (opens) reply(await next(), { sessionId: 's' });
  await scenario({ ...cli, offered: initialize.params.clientCapabilities });
}
