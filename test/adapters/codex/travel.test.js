import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { offlineOptions } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { realAgent } from '../../support/real-agent.js';

test('a thread can be forked in a home where its copy has replaced a longer rollout', async () => {
  const { root, outside, model, options } = await realAgent('codex', { script: () => 'Ok' });
  const runtime = await createRuntime({ store: join(root, 'agents.db'), sealKey: 'a'.repeat(64) });
  onTestFinished(() => runtime.close());
  const { sessionId, nativeId } = await runtime.run('quince', options());
  await runtime.run('medlar '.repeat(20_000), options({ resume: nativeId }));
  await runtime.run('sloe', { agent: 'codex', sessionId, env: offlineOptions('codex', { model, home: outside }).env });

  const session = await runtime.openSession(sessionId, { env: options().env });
  await (await session.fork()).run('Which?');
  expect(JSON.stringify(model.requests.at(-1).messages).match(/quince|medlar|sloe/g)).toEqual(['quince', 'sloe']);
});
