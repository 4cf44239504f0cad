import { expect, test } from 'vitest';
import { firstOf } from '../../support/puppet.js';
import { call } from '../../support/real-agent.js';
import { command } from '../../support/rulings.js';
import { reinsHost } from './reins.js';

const bash = (text) => call('Bash', { command: text });

test('rules come from flags and from the prompt, and a refusal names its rule', async () => {
  const host = await reinsHost({ script: [...['touch a', 'cp a b', 'cp a c', 'rm c'].map(bash), 'Done'] });
  const run = host.run(['Go', '--allow', 'touch *', '--deny', 'read:.env', '--deny', 'rm *'], { terminal: true });
  for (const [index, typed] of ['s cp; x\r', 's cp *\r'].entries()) {
    await run.shows('Allow? [y/s/n]', index + 1);
    run.type(typed);
  }
  const { text } = await run.done;
  expect(text).toContain('the command rule "cp; x" has ";"');
  expect(text).toContain('Refused by the deny rule rm *:');
  expect(host.read('workspace/c')).toBe('');
});

test('respond --rule allows what the rule covers from then on', async () => {
  const host = await reinsHost();
  const { start } = await host.neighbour([['make a', 'make b'].map(command)]);
  const turn = await (await start()).send('Go');
  const { data } = await firstOf(turn.events(), 'request.created');
  const { code, stderr } = await host.reins(['respond', data.id, 'approve', '--rule', 'make *']).done;
  expect([code, stderr]).toEqual([0, expect.stringContaining('make * allowed for the session')]);
  expect(await turn.outcome()).toMatchObject({ status: 'completed', denied: [] });
});
