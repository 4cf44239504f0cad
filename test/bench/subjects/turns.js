import assert from 'node:assert/strict';
import { acpx, codexSdk } from '../peers/index.js';
import { medianMs, readTurn, runtimeIn, sdkConversation } from './support.js';
import { CLAUDE_TOOLS, CODEX_FEATURES, SWITCHES } from './switches.js';

export async function reins({ folder, options, turns, approvals }) {
  const runtime = await runtimeIn(folder);
  const { approve, check } = approver(approvals, { type: 'approve' });
  const session = await runtime.startSession({ ...options, onRequest: approve });
  return medianMs(turns, () => readTurn(session, 'Go on.'), check).finally(() => runtime.close());
}

export async function claude({ options, turns, approvals }) {
  const { approve, check } = approver(approvals, { behavior: 'allow' });
  const turn = await claudeConversation(options, approve);
  return medianMs(turns, () => turn('Go on.'), check);
}

/** Gives `response` to each request, and checks after each turn that there were as many as expected. */
function approver(expected = 0, response) {
  let asked = 0;
  return {
    async approve() {
      asked++;
      return response;
    },
    check() {
      assert.equal(asked, expected);
      asked = 0;
    },
  };
}

export async function firstOfReins({ folder, options }) {
  const began = performance.now();
  const runtime = await runtimeIn(folder);
  await readTurn(await runtime.startSession(options), 'Go.');
  const ms = performance.now() - began;
  await runtime.close();
  return { ms };
}

export async function firstOfClaude({ options }) {
  const began = performance.now();
  await (await claudeConversation(options))('Go.');
  return { ms: performance.now() - began };
}

export async function firstOfAcpx({ folder, options: { cwd, env, auth, executable } }) {
  const began = performance.now();
  const { createAcpRuntime, createAgentRegistry, createRuntimeStore } = await acpx();
  const runtime = createAcpRuntime({
    cwd,
    agentProcessEnv: { ...env, ...SWITCHES, ANTHROPIC_API_KEY: auth.apiKey },
    sessionStore: createRuntimeStore({ stateDir: folder }),
    agentRegistry: createAgentRegistry({ overrides: { claude: [executable] } }),
    permissionMode: 'approve-reads',
  });
  const handle = await runtime.ensureSession({ sessionKey: 'first', agent: 'claude', mode: 'persistent' });
  const turn = runtime.startTurn({ handle, text: 'Go.', mode: 'prompt', requestId: 'first' });
  let answer = '';
  for await (const { type, text } of turn.events) if (type === 'text_delta') answer += text;
  const { status } = await turn.result;
  const ms = performance.now() - began;
  await runtime.shutdown();
  assert.deepEqual([status, answer], ['completed', 'Done.']);
  return { ms };
}

function claudeConversation(
  { cwd, env, auth, executable },
  canUseTool = async () => ({ behavior: 'deny', message: 'No.' }),
) {
  return sdkConversation({
    cwd,
    env: { ...env, ...SWITCHES, ANTHROPIC_API_KEY: auth.apiKey },
    pathToClaudeCodeExecutable: executable,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    tools: CLAUDE_TOOLS,
    // Without it, the model is not offered the tool that asks a question.
    canUseTool,
  });
}

export async function codex({ options: { cwd, env, auth, executable }, turns }) {
  const { Codex } = await codexSdk();
  const client = new Codex({
    codexPathOverride: executable,
    env,
    apiKey: auth.apiKey,
    baseUrl: env.OPENAI_BASE_URL,
    config: { features: CODEX_FEATURES },
  });
  const thread = client.startThread({ workingDirectory: cwd, skipGitRepoCheck: true, webSearchMode: 'disabled' });
  return medianMs(turns, () => thread.run('Go on.'));
}
