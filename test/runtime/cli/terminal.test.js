import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../../setup/checkout.js';
import { reinsHost } from './reins.js';

/** Runs a task for each argument at once. Each wants to run a command, and the program prints what became of it. */
const PROGRAM = `
  import { createRuntime } from 'agent-reins';
  import { askOnTerminal, print } from 'agent-reins/terminal';
  import { scriptedAgent } from 'agent-reins/testing';

  const [store, ...names] = process.argv.slice(1);
  const commandFor = (prompt) => /make \\w/.exec(prompt)[0];
  const agent = scriptedAgent((prompt) => [{ tool: 'shell', action: { type: 'command', command: commandFor(prompt) } }]);
  const runtime = await createRuntime({ store, adapters: [agent] });
  await Promise.all(names.map(async (name) => {
    const options = { id: name, agent: 'scripted', permissions: 'allow-edits', onInterrupted: 'continue' };
    const { denied } = await runtime.run('make ' + name, { ...options, onRequest: askOnTerminal('Task ' + name) });
    await print(name + (denied.length > 0 ? ' was denied' : ' ran'));
  }));
  await runtime.close();
`;

async function programHost() {
  const host = await reinsHost();
  const store = join(host.root, 'tasks.db');
  const argv = [process.execPath, '--input-type=module', '--eval', PROGRAM, store];
  return {
    start: (names, terminal = true) => host.launch([...argv, ...names], { cwd: checkout, terminal }),
    respond: (...words) => host.reins(['respond', ...words, '--store', store]).done,
  };
}

test('requests are asked one at a time under their titles, and no line is printed over a prompt', async () => {
  const program = (await programHost()).start(['a', 'b']);
  await program.shows('Allow?');
  program.type('y\n');
  await program.shows('Allow?', 2);
  program.type('n\n');
  const { code, text } = await program.done;
  expect(text).toMatch(/Task (\w)\n.*make \1\n.*\] y\n.*Task (\w)\n.*make \2\n.*\] n\n\1 ran\n\2 was denied\n$/s);
  expect(code).toBe(0);
});

test('Ctrl-C ends the program and decides nothing, and with no terminal the request waits for reins respond', async () => {
  const host = await programHost();
  const first = host.start(['a']);
  await first.shows('Allow?');
  first.type('\x03');
  expect((await first.done).code).toBe(130);

  const second = host.start(['a'], false);
  await second.shows('--store FILE');
  expect(second.text()).toContain('│ make a');
  await host.respond(/reins respond (\S+)/.exec(second.text())[1], 'approve');
  expect(await second.done).toMatchObject({ code: 0, stdout: 'a ran\n' });
});
