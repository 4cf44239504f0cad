import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

/** Prints the environment and descriptor 3 of a command's shell and of the agent's processes above it. */
const LOOK = `env; pid=$$
while grep -qa MADE_UP_MARK /proc/$pid/environ; do
  cat /proc/$pid/environ /proc/$pid/cmdline | tr '\\0' '\\n' | grep -a made-up-secret; timeout 0.2 head -c 99 /proc/$pid/fd/3 | grep -a made-up-secret
  echo looked; pid=$(ps -o ppid= -p $pid | tr -d ' ')
done 2> /dev/null; grep -rs 'made-up-secret-[0-9]' ~; true`;

const HOST = `
const { createRuntime } = await import(${JSON.stringify(import.meta.resolve('agent-reins'))});
const onRequest = () => new Promise(() => console.log(session.status.nativeId));
const session = await (await createRuntime()).startSession({ ...JSON.parse(process.argv[1]), onRequest });
await (await session.send('Go')).outcome();`;

/** Declares the tests of what Claude Code can reach and outlive, for one kind on one executor. */
export function staysContained(kind, executor, auths = ['apiKey']) {
  test.runIf(process.platform === 'linux').each(auths)(
    'no command can read the %s in auth',
    { timeout: 60_000 },
    async (name) => {
      const agent = await realAgent(kind, { script: [call('Bash', { command: LOOK }), 'Done.'] });
      const auth = { [name]: 'sk-ant-made-up-secret-1' };
      await runTurn(await agent.start({ auth, executor, permissions: 'allow-all', env: { MADE_UP_MARK: '1' } }));
      const { credential, toolResults } = agent.model.requests.at(-1);
      expect(credential).toBe(auth[name]);
      expect(toolResults[0].text).toMatch(/MADE_UP_MARK=1.*looked\nlooked/s);
      expect(toolResults[0].text).not.toContain(auth[name]);
    },
  );

  test('with an approval pending, a killed host leads to no further model call', { timeout: 60_000 }, async () => {
    const agent = await realAgent(kind, { script: () => call('Bash', { command: 'touch made' }) });
    const host = spawn(
      process.execPath,
      ['--input-type=module', '-e', HOST, JSON.stringify(agent.options({ executor }))],
      {
        env: { PATH: process.env.PATH, HOME: agent.outside },
        stdio: ['ignore', 'pipe', 'inherit'],
      },
    );
    onTestFinished(() => host.kill('SIGKILL'));
    const [nativeId] = await once(createInterface(host.stdout), 'line');
    expect(nativeId).toMatch(/^[\da-f-]{36}$/);
    const isRunning = () => execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).includes(nativeId);
    expect(isRunning()).toBe(true);
    host.kill('SIGKILL');
    await expect.poll(isRunning, { timeout: 20_000 }).toBe(false);
    expect(agent.model.requests).toHaveLength(1);
  });
}
