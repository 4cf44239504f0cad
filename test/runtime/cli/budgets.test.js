import { expect, test } from 'vitest';
import { reinsHost } from './reins.js';

test('a run stops at its budget, which can be listed and raised, and shows in the totals', async () => {
  const step = {
    toolCalls: [{ name: 'Bash', input: { command: 'true' } }],
    usage: { inputTokens: 0, outputTokens: 1000 },
  };
  const host = await reinsHost({ script: () => step });
  // As Notepad saves it.
  const prices = '\uFEFF{ "claude-haiku-4-5": { "input": 0, "output": 2000 } }\r\n';
  const env = { REINS_PRICES: host.write('prices.json', prices) };
  const flags = ['--permissions', 'allow-all', '--model', 'claude-haiku-4-5', '--budget', '$5', '--budget-id', 'night'];
  const { code, stderr } = await host.run(['Go', ...flags], { env }).done;
  expect([code, host.model.requests.length]).toEqual([1, 3]);
  expect(stderr).toContain('The budget "night" is spent: $6.00 of $5.00.');

  expect((await host.reins(['budgets', 'raise', 'night', '--usd', '7.5']).done).stdout).toMatch(
    /night +\$6.00 of \$7.50 +3,000/,
  );
  const usage = await host.reins(['usage', '--by', 'agent,budget']).done;
  expect(usage.stdout).toMatch(/claude +night +0 +0 +3,000 +\$6.00/);
  expect(usage.stderr).toContain('what the API would have charged');

  await host.reins(['agents', 'add', 'thrifty', 'claude', '--budget-tokens', '2k']).done;
  expect(await host.json('agents', 'list')).toMatchObject([{ budget: { tokens: 2000 } }]);
});
