// Plays Codex's side of the app server's protocol, for faults that the real CLI cannot be made to show.
import { next, send } from '../../support/stand-in-stdio.js';

const notify = (method, params) => send({ method, params: { threadId: 'T', turnId: 'U', ...params } });

const cli = {
  send,
  /** The next frame from the host. */
  next,
  notify,
  /** Takes a prompt and starts its turn. */
  async begin(turnId = 'U') {
    send({ id: (await next()).id, result: { turn: { id: turnId } } });
    notify('turn/started', { turnId });
  },
  say: (text, params) => notify('item/completed', { item: { type: 'agentMessage', id: text, text }, ...params }),
  /** Sends a request, and gives the host's next frame, which should be its reply. */
  request(id, method, params) {
    send({ id, method, params: { threadId: 'T', turnId: 'U', ...params } });
    return next();
  },
  /** Ends a turn, and answers the request to stop its commands. */
  async end(status = 'completed', turnId = 'U', reply = { result: {} }) {
    notify('turn/completed', { turnId, turn: { status } });
    send({ id: (await next()).id, ...reply });
  },
};

/** Answers the start, then runs a scenario. The options replace parts of those answers. */
export async function play(
  scenario,
  { handshake, refuses = {}, thread, layers = [], requirements, authMethod = 'apikey' },
) {
  for (let method; method !== 'thread/settings/update'; ) {
    const request = await next();
    ({ method } = request);
    const result = {
      initialize: { userAgent: 'reins/99.0.0 (Linux 6.1.0)', codexHome: process.env.HOME, ...handshake },
      'thread/settings/update': {},
      'config/read': { config: { cli_auth_credentials_store: 'ephemeral' }, layers },
      'configRequirements/read': { requirements },
      'account/login/start': {},
      getAuthStatus: { authMethod },
      'process/spawn': {},
      'environment/info': { shell: { name: 'bash' } },
      'skills/list': { data: [] },
      'thread/start': {
        ...request.params,
        thread: { id: 'T' },
        model: 'm',
        activePermissionProfile: { id: request.params?.permissions },
        ...thread,
      },
    }[method.replace('thread/fork', 'thread/start')];
    if (refuses[method]) send({ id: request.id, error: { code: -32600, message: refuses[method] } });
    else if (result) send({ id: request.id, result });
    if (method === 'process/spawn') send({ method: 'process/exited', params: { ...request.params, stdout: '' } });
  }
  await scenario(cli);
}
