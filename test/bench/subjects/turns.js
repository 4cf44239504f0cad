import { codexSdk } from '../peers/index.js';
import { medianMs, readTurn, runtimeIn, sdkConversation } from './support.js';

/** The tools that Reins offers, as their number decides much of a turn's cost. */
const CLAUDE_TOOLS = 'Agent AskUserQuestion Bash Edit Glob Grep NotebookEdit Read WebFetch WebSearch Write'.split(' ');

export async function reins({ folder, options, turns }) {
  const runtime = await runtimeIn(folder);
  const session = await runtime.startSession(options);
  return medianMs(turns, () => readTurn(session, 'Go on.')).finally(() => runtime.close());
}

export async function claude({ options: { cwd, env, auth, executable }, turns }) {
  const turn = await sdkConversation({
    cwd,
    env: { ...env, ANTHROPIC_API_KEY: auth.apiKey },
    pathToClaudeCodeExecutable: executable,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    tools: CLAUDE_TOOLS,
  });
  return medianMs(turns, () => turn('Go on.'));
}

export async function codex({ options: { cwd, env, auth, executable }, turns }) {
  const { Codex } = await codexSdk();
  const config = { features: { plugins: false, apps: false, api_key_model_discovery: false } };
  const client = new Codex({
    codexPathOverride: executable,
    env,
    apiKey: auth.apiKey,
    baseUrl: env.OPENAI_BASE_URL,
    config,
  });
  const thread = client.startThread({ workingDirectory: cwd, skipGitRepoCheck: true, webSearchMode: 'disabled' });
  return medianMs(turns, () => thread.run('Go on.'));
}
