import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reinsHost } from '../runtime/cli/reins.js';
import { call } from '../support/real-agent.js';

test('--sandbox keeps writes inside the folder', async () => {
  const host = await reinsHost();
  host.model.add(call('Bash', { command: `touch in; touch ${host.outside}/out` }), 'Done', 'Again');
  const args = ['Go', '--session', 'job', '--sandbox', '--permissions', 'allow-all'];
  expect((await host.run(args).done).code).toBe(0);
  expect((await host.run(args).done).stderr).toContain('sandbox · continued');
  expect((await host.reins(['run', 'claude', 'Go', '--sandbox']).done).stderr).toContain('--copy-login');
  expect([join(host.cwd, 'in'), join(host.outside, 'out')].map(existsSync)).toEqual([true, false]);
});
