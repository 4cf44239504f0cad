import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { agentProfile } from 'agent-reins/testing';
import { onTestFinished, vi } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

/** Calls from a script, as Codex's default models make them. */
export const { tools } = agentProfile('codex');

/** A plain tool call of a command that does not ask to leave the sandbox. */
export const sandboxed = (cmd, more) => ({ name: 'exec_command', input: { cmd, ...more } });

/** Codex reads a command's output and its errors from two pipes, so only one pipe keeps them in the order written. */
export const inOrder = (cmd) => sandboxed(`exec 2>&1; ${cmd}`);

/** A command that prints "got 404" if it can reach the scripted model. */
export const fetching = ({ url }) => `node -e "fetch('${url}/ping').then((r) => console.log('got', r.status))"`;

export const patch = (...lines) => ({
  name: 'apply_patch',
  input: ['*** Begin Patch', ...lines, '*** End Patch\n'].join('\n'),
});

/** An MCP server as an option. */
export const FORMS = { command: process.execPath, args: [new URL('mcp-server.js', import.meta.url).pathname] };

export const approve = () => ({ type: 'approve' });
export const deny = () => ({ type: 'deny' });

/** Leaves the host with these variables and its PATH. */
export function hostHas(variables) {
  for (const name of Object.keys(process.env)) if (name !== 'PATH') vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** The real Codex on a model that says "Done." unless it is given a reply. */
export async function realCodex(setup) {
  const agent = await realAgent('codex', { script: () => 'Done.', ...setup });
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test'];
  const env = { PATH: process.env.PATH, HOME: agent.home };
  return {
    ...agent,
    /** Runs git in the workspace. */
    git: (...args) => execFileSync('git', [...identity, ...args], { cwd: agent.cwd, env, stdio: 'ignore' }),
    /** Runs a turn in which the model calls one tool. `result` is what the model got back. */
    async use(session, { name, input }, options) {
      agent.model.add(call(name, input));
      const turn = await runTurn(session, 'Go', options);
      return { ...turn, result: agent.model.requests.at(-1).toolResults[0]?.text };
    },
    /** How often a text occurs in the last request to the model. */
    seen: (text) => JSON.stringify(agent.model.requests.at(-1).body).split(text).length - 1,
    /** Makes the scripted model a provider of the user's own that fails fast, and gives the options that use it. */
    ownProvider(settings = '') {
      const limits = 'request_max_retries = 0\nstream_max_retries = 1';
      const provider = `name = "own"\nbase_url = "${agent.model.url}/v1"\nenv_key = "OWN_KEY"\n${limits}`;
      agent.write(
        'home/.codex/config.toml',
        `model_provider = "own"\n${settings}\n[model_providers.own]\n${provider}\n`,
      );
      return { auth: 'inherit', env: { OWN_KEY: 'made-up-own-key' } };
    },
  };
}

/** A command that runs until `finish` is called or it is killed. `started` and `ended` resolve when it has. */
export async function longCommand() {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const started = once(server, 'connection').then(([socket]) => socket.resume());
  return {
    cmd: `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}; cat <&3`,
    started,
    ended: started.then((socket) => once(socket, 'close')),
    finish: async (output) => (await started).end(output),
  };
}

/** The settings of an MCP server whose one tool, `ask`, puts its `form` argument to the user and returns the reply. */
export function mcpServer(name) {
  const args = JSON.stringify(FORMS.args);
  return `[mcp_servers.${name}]\ncommand = "${process.execPath}"\nargs = ${args}\nrequired = true\n`;
}
