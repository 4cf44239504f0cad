import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { createInterface } from 'node:readline';
import { medianMs, runtimeIn } from './support.js';
import { CLAUDE_TOOLS, CODEX_FEATURES, SWITCHES } from './switches.js';

const STARTS = 3;

export async function reins({ folder, options }) {
  const runtime = await runtimeIn(folder);
  const start = () => runtime.startSession(options);
  return medianMs(STARTS, start, (session) => session.close()).finally(() => runtime.close());
}

const acp = (args) => ({
  args,
  async shake({ rpc }, cwd) {
    await rpc('initialize', { protocolVersion: 1, clientCapabilities: {} });
    await rpc('session/new', { cwd, mcpServers: [] });
  },
});

/** For each kind, the least that has to be said before a prompt would be taken. */
const HANDSHAKES = {
  claude: {
    args: [
      '--print',
      '--verbose',
      '--input-format=stream-json',
      '--output-format=stream-json',
      `--tools=${CLAUDE_TOOLS}`,
      '--disable-slash-commands',
      '--setting-sources=',
      '--strict-mcp-config',
    ],
    shake: ({ ask }) =>
      ask({ type: 'control_request', request_id: '1', request: { subtype: 'initialize' } }, 'response'),
  },
  codex: {
    args: ['app-server', ...Object.keys(CODEX_FEATURES).flatMap((name) => ['-c', `features.${name}=false`])],
    async shake({ rpc }, cwd, env) {
      await rpc('initialize', { clientInfo: { name: 'bench', version: '1' } });
      await rpc('account/login/start', { type: 'apiKey', apiKey: env.CODEX_API_KEY });
      await rpc('thread/start', { cwd, config: { openai_base_url: env.OPENAI_BASE_URL } });
    },
  },
  pi: {
    args: '--mode rpc --offline --no-extensions --no-skills --no-prompt-templates --no-themes'.split(' '),
    shake: ({ ask }) => ask({ type: 'get_state' }, 'success'),
  },
  opencode: {
    args: ['serve', '--stdio', '--hostname=127.0.0.1', '--port=0'],
    async shake({ next }, cwd, env) {
      const { url } = await next('url');
      const headers = {
        authorization: `Basic ${btoa(`opencode:${env.OPENCODE_PASSWORD}`)}`,
        'content-type': 'application/json',
      };
      const call = async (path, body) => {
        const response = await fetch(new URL(`/api${path}`, url), {
          headers,
          ...(body && { method: 'POST', body: JSON.stringify(body) }),
        });
        if (!response.ok) throw new Error(await response.text());
      };
      // It has loaded the folder once it can list the agents.
      await call(`/agent?location[directory]=${encodeURIComponent(cwd)}`);
      await call('/session', { location: { directory: cwd } });
    },
  },
  'acp:gemini': acp(['--acp']),
  'acp:claude-code': acp([]),
};

export function bare({ options: { agent, executable, cwd, env: given } }) {
  const { args, shake } = HANDSHAKES[agent];
  const env = { ...given, ...SWITCHES, OPENCODE_PASSWORD: 'made-up' };
  async function start() {
    const child = spawn(executable, args, { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
    const lines = on(createInterface(child.stdout), 'line', { close: ['close'] });
    const next = async (field) => {
      for (;;) {
        const frame = JSON.parse((await lines.next()).value[0]);
        if (frame.error) throw new Error(JSON.stringify(frame.error));
        if (field in frame) return frame;
      }
    };
    const ask = (frame, field) => {
      child.stdin.write(`${JSON.stringify(frame)}\n`);
      return next(field);
    };
    const rpc = (method, params) => ask({ jsonrpc: '2.0', id: method, method, params }, 'result');
    await shake({ next, ask, rpc }, cwd, env);
    return child;
  }
  return medianMs(STARTS, start, (child) => {
    process.kill(-child.pid, 'SIGKILL');
    return once(child, 'exit');
  });
}
