import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile, conformanceTests } from 'agent-reins/testing';
import { test } from 'vitest';
import { agentPath } from '../agents/install.js';
import { startSshd } from './sshd.js';

const gemini = agentProfile('acp:gemini');
const SETTINGS = { security: { auth: { selectedType: 'gemini-api-key' } }, privacy: { usageStatisticsEnabled: false } };

/** Gemini CLI without its preset: an agent that calls its model as it shuts down, and that Reins knows nothing about. */
const profile = {
  ...gemini,
  offline(url, home) {
    const { env } = gemini.offline(url, home);
    writeFileSync(join(home, '.gemini/settings.json'), JSON.stringify(SETTINGS));
    return { env: { ...env, GEMINI_API_KEY: 'made-up' }, providerOptions: { args: ['--acp'] } };
  },
};

const sshd = await startSshd();

test.each([
  ['here', undefined],
  ['over ssh', sshd.executor],
])(
  '%s, an unknown ACP agent makes no model call once its host is killed',
  async (_, executor) => {
    const tests = await conformanceTests({ adapter: 'acp', profile, executable: agentPath('acp:gemini'), executor });
    await tests.find(({ name }) => name.startsWith('a killed host leaves')).run();
  },
  90_000,
);
