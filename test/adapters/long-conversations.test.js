import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { offlineOptions } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { call, realAgent, runTurn } from '../support/real-agent.js';

const TOO_LONG = { error: { kind: 'prompt_too_long' } };
const SUMMARY = '## Objective\n- Go on.';

/** For each kind: a call that starts a sub-agent, and the replies to two prompts that have it compact by the end of the second. */
const KINDS = {
  claude: {
    delegate: call('Agent', { description: 'Help', prompt: 'Help.' }),
    replies: [[{ text: 'Ok', usage: { inputTokens: 150_000 } }], []],
    options: { providerOptions: { autoCompactTokens: 100_000 } },
  },
  codex: {
    delegate: call('multi_agent_v1.spawn_agent', { message: 'Help.' }),
    replies: [[{ text: 'Ok', usage: { inputTokens: 900_000 } }], []],
    options: { model: 'gpt-5.5', auth: 'inherit', env: { OWN_KEY: 'made-up-own-key' } },
    // OpenAI's own provider compacts by a call that the scripted model lacks.
    settings: (url) =>
      `model_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "${url}/v1"\nenv_key = "OWN_KEY"\n`,
  },
  opencode: {
    delegate: call('subagent', { agent: 'general', description: 'Help', prompt: 'Help.' }),
    replies: [[], [TOO_LONG]],
  },
  pi: {
    replies: [[], [TOO_LONG]],
    files: { 'workspace/.pi/settings.json': { compaction: { keepRecentTokens: 1 } } },
    options: { trustWorkspace: true },
  },
};

async function runtimeIn(root) {
  const runtime = await createRuntime({
    store: join(root, 'agents.db'),
    stateDir: join(root, 'state'),
    sealKey: 'a'.repeat(64),
  });
  onTestFinished(() => runtime.close());
  return runtime;
}

/** The `env` that moves a session to another home. */
function elsewhere(kind, options, model, home) {
  const unset = Object.fromEntries(Object.keys(options().env).map((name) => [name, undefined]));
  return { ...unset, ...offlineOptions(kind, { model, home }).env };
}

test.each(Object.keys(KINDS))(
  'on %s a conversation with a sub-agent and a compaction travels, is rewound across that, and goes with its session',
  async (kind) => {
    const { delegate, replies, files, settings, options: own } = KINDS[kind];
    const { root, outside, model, options, write } = await realAgent(kind, { script: () => SUMMARY, files });
    for (const home of settings ? ['home', 'outside'] : []) write(`${home}/.codex/config.toml`, settings(model.url));
    const runtime = await runtimeIn(root);
    const first = await runtime.startSession(options({ permissions: 'allow-all', ...own }));
    const turns = [];
    for (const [prompt, steps] of [
      ['quince', delegate ? [delegate] : []],
      ['sloe', replies[0]],
      ['medlar', replies[1]],
    ]) {
      model.add(...steps);
      turns.push(await runTurn(first, prompt));
    }
    expect(turns.map(({ status, all }) => [status, all('compaction').length])).toEqual(
      [0, 0, 1].map((count) => ['completed', count]),
    );
    expect(turns[0].events.some(({ data }) => data.parentToolCallId)).toBe(delegate !== undefined);
    await first.close();

    const env = elsewhere(kind, options, model, outside);
    const session = await runtime.openSession(first.id, { env });
    const rewindTo = (turn) => session.rewind(turn.events[0].turnId, { files: false });
    if (kind === 'claude' || kind === 'codex') {
      await rewindTo(await runTurn(session, 'damson'));
      await session.run('bullace');
      expect(JSON.stringify(model.requests.at(-1).messages).match(/Objective|medlar|damson|bullace/g)).toEqual([
        'Objective',
        'medlar',
        'Objective',
        'bullace',
      ]);
      // The compaction came in this turn, so it is undone, and is due again.
      await rewindTo(turns[2]);
      const again = await runTurn(session, 'damson');
      expect([again.all('compaction').length, again.usage.inputTokens]).toEqual([1, turns[2].usage.inputTokens]);
    }
    await rewindTo(turns[1]);
    const { nativeId } = await session.run('Which?');
    const known = JSON.stringify(model.requests.at(-1).messages).match(/quince|sloe|medlar|Which/g);
    expect(known).toEqual(['quince', 'Which']);
    await session.close();

    await runtime.deleteSession(session.id);
    const ids = new RegExp(`${first.status.nativeId}|${nativeId}`);
    const isTranscript = (path) => ids.test(path) && path.endsWith('.jsonl');
    expect(readdirSync(outside, { recursive: true }).filter(isTranscript)).toEqual([]);
    if (kind !== 'opencode') return;
    const resuming = runtime.startSession(options({ env, resume: nativeId }));
    await expect(resuming).rejects.toMatchObject({ code: 'resume_failed' });
  },
  90_000,
);

// Codex lets only one process open a thread.
test.each(['claude', 'opencode', 'pi', 'acp:gemini'])(
  'on %s a restored conversation that another program works in while its session is awake outlasts that session',
  async (kind) => {
    const { root, outside, model, options, runtime: bare } = await realAgent(kind, { script: () => 'Ok' });
    const runtime = await runtimeIn(root);
    const first = await runtime.startSession(options());
    const { nativeId } = await first.run('quince');
    await first.close();

    const env = elsewhere(kind, options, model, outside);
    const byHand = async (prompt) => {
      const other = await bare.startSession(options({ env, resume: nativeId }));
      await other.run(prompt);
      await other.close();
    };
    const session = await runtime.openSession(first.id, { env });
    await byHand('sloe');
    await session.run('medlar');
    await session.close();
    await runtime.deleteSession(session.id);
    await byHand('Which?');
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain('quince');
  },
  90_000,
);

test('an opencode conversation that is larger than maxFrameBytes travels', async () => {
  const { root, outside, model, options } = await realAgent('opencode', { script: () => 'Ok' });
  const runtime = await runtimeIn(root);
  const first = await runtime.startSession(options({ maxFrameBytes: 1 << 17 }));
  for (const word of ['quince', 'sloe', 'medlar']) await first.run(`${word} ${'x '.repeat(30_000)}`);
  await first.close();
  await (await runtime.openSession(first.id, { env: elsewhere('opencode', options, model, outside) })).run('Which?');
  const known = JSON.stringify(model.requests.at(-1).messages).match(/quince|sloe|medlar|Which/g);
  expect(known).toEqual(['quince', 'sloe', 'medlar', 'Which']);
}, 90_000);
