// Plays Claude Code's side of stream-json, for faults that the real CLI cannot be made to show.
import { next, send } from '../../support/stand-in-stdio.js';

const sessionId = process.argv.find((argument) => argument.startsWith('--session-id=')).split('=')[1];

const cli = {
  send,
  /** The next frame from the host. */
  next,
  /** Acknowledges a request of the host. */
  acknowledge: ({ request_id }, response) =>
    send({ type: 'control_response', response: { subtype: 'success', request_id, response } }),
  /** Sends a request, and gives the host's next frame, which should be its reply. */
  async request(request_id, request) {
    send({ type: 'control_request', request_id, request });
    return (await next()).response;
  },
  /** Starts a prompt's turn. */
  begin: ({ uuid }, session_id = sessionId) =>
    send(
      { type: 'command_lifecycle', command_uuid: uuid, state: 'started' },
      { type: 'system', subtype: 'init', session_id },
    ),
  say: (...content) => send({ type: 'assistant', message: { id: 'm', content } }),
  /** Ends the turn of a prompt, or without one, of work that nobody asked for. */
  result: (prompt, result, fields) =>
    send({ type: 'result', subtype: 'success', result, user_message_uuids: prompt && [prompt.uuid], ...fields }),
};

/** Answers the handshake, then runs a scenario. */
export async function play(scenario, mode, account = { apiProvider: 'bedrock' }) {
  cli.acknowledge(await next(), { account, current_permission_mode: mode });
  cli.acknowledge(await next(), { sources: [], applied: { model: 'any' } });
  await scenario(cli);
}
