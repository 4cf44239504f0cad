import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { diaryAgent, say } from '../support/diary-agent.js';
import { scratch } from '../support/puppet.js';
import { startSshd } from './sshd.js';

const sshd = await startSshd();

test.each([
  ['in the sandbox', { type: 'sandbox' }],
  ['over ssh', sshd.executor],
  ['through a command prefix', sshd.prefixed],
])('a conversation %s is copied in slices, and outlasts its home', async (_, executor) => {
  const [cwd, agent] = [scratch(), diaryAgent()];
  const options = { store: join(scratch(), 'agents.db'), stateDir: scratch(), sealKey: 'a'.repeat(64) };
  const runtime = await createRuntime({ ...options, adapters: [agent] });
  onTestFinished(() => runtime.close());
  let folder;
  const { open } = agent;
  agent.open = (settings, host) => {
    folder = settings.home;
    return open(settings, host);
  };
  const session = await runtime.startSession({
    agent: 'diary',
    cwd,
    executor,
    seed: { a: '' },
    maxFrameBytes: 1 << 18,
  });
  const long = `one ${randomBytes(30_000).toString('hex')}${'€'.repeat(20_000)}`;
  await say(session, long);
  await say(session, 'two');
  await session.close();
  if (executor.type === 'sandbox') rmSync(folder, { recursive: true });
  else sshd.sh('rm -r "$1"', folder);

  const opened = await runtime.openSession(session.id);
  const restored = await agent.hosts[1].files.read(join(folder, '.diary', opened.status.nativeId));
  expect(restored === `${long}\ntwo\n`).toBe(true);
});
