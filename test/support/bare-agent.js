import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { agentPath } from '../agents/install.js';

/** How each CLI answers one prompt on its own, with the key, the address and the model of a session's options. */
const COMMANDS = {
  claude: ({ auth }) => [['--print', 'Go', '--permission-mode=default'], { ANTHROPIC_API_KEY: auth.apiKey }],
  codex: ({ auth, env }) => [
    ['exec', '--skip-git-repo-check', '--disable=plugins', '--disable=apps', '-c', 'analytics.enabled=false']
      .concat('-c', 'model_provider="scripted"', '-c')
      .concat(`model_providers.scripted={name="scripted",base_url="${env.OPENAI_BASE_URL}",env_key="KEY"}`, 'Go'),
    { KEY: auth.apiKey },
  ],
  pi: ({ auth, model }) => [['--print', '--model', model, '--api-key', auth.apiKey, 'Go'], {}],
  opencode: ({ auth, model }) => [
    ['run', '--standalone', '--title=Bare', `--model=${model}`, 'Go'],
    { ANTHROPIC_API_KEY: auth.apiKey },
  ],
  'acp:gemini': ({ auth, model }) => [
    ['--model', model, '--prompt', 'Go'],
    { GEMINI_API_KEY: auth.apiKey, GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
  ],
};

/** Runs one prompt on a pinned CLI without Reins, given the offline options of a session of its kind. */
export async function runBare(options) {
  const kind = { 'acp:claude-code': 'claude', 'acp:codex': 'codex' }[options.agent] ?? options.agent;
  const [args, env] = COMMANDS[kind](options);
  const running = promisify(execFile)(agentPath(kind), args, { cwd: options.cwd, env: { ...options.env, ...env } });
  running.child.stdin.end();
  await running;
}
