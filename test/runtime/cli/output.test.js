import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

const HOSTILE = ['A\x1b]0;title\x07B\x1b', '[2JC\x9b1mD\rE\bF\u202eG'];
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not get through.
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]/;

test('the answer goes to stdout, progress to stderr, and the session to a private store', async () => {
  const host = await reinsHost({ files: { 'workspace/a.txt': 'x' } });
  host.model.add(
    { text: 'Looking.', ...call('Read', { file_path: join(host.cwd, 'a.txt') }) },
    { text: ['Do', 'ne.'] },
  );
  const { code, stdout, stderr } = await host.run().done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'Looking.\n\nDone.\n' });
  expect(stderr).toMatch(/allow-reads.*\n• Read a\.txt\n\nCompleted in .* 20 tokens in, 10 out/);
  expect(stderr).not.toMatch(CONTROLS);
  expect([dirname(host.store), host.store].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect((await host.stored()).slice(-2)).toEqual(['turn.completed', 'session.closed']);
});

test('--cwd, --model, --store and --permissions take effect, and a prompt may start with a dash after --', async () => {
  const host = await reinsHost({ script: [call('Bash', { command: 'echo hi > made' }), 'Done'] });
  const store = join(host.root, 'other.db');
  const flags = ['--cwd', host.outside, '--model', 'my-model', '--store', store, '--permissions', 'allow-all'];
  expect((await host.run([...flags, '--', '--help me']).done).code).toBe(0);
  expect(host.read('outside/made')).toBe('hi\n');
  expect(host.model.requests[0].model).toBe('my-model');
  expect(host.model.requests[0].messages.at(-1).text).toContain('--help me');
  expect(await host.stored(store)).toContain('turn.completed');
  expect(existsSync(host.store)).toBe(false);
});

test('XDG_STATE_HOME moves the default store', async () => {
  const host = await reinsHost({ script: ['Done'] });
  await host.run(['Go'], { env: { XDG_STATE_HOME: host.outside } }).done;
  expect(await host.stored(join(host.outside, 'reins/sessions.db'))).toContain('turn.completed');
});

test('--json writes every event on a line of its own, with the text intact and no raw control character', async () => {
  const pieces = [...HOSTILE, '\u2028\u{e0041}'];
  const host = await reinsHost({ script: [{ text: pieces }] });
  const { code, stdout, stderr } = await host.run(['Go', '--json']).done;
  const events = stdout.split(/\n(?=.)|\u2028/).map((line) => JSON.parse(line));
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).not.toMatch(CONTROLS);
  expect([events[0].type, events.at(-1).type]).toEqual(['session.ready', 'session.closed']);
  expect(events.find(({ type }) => type === 'turn.completed').data.text).toBe(pieces.join(''));
});

test.each([
  ['a pipe', false],
  ['a terminal', true],
])("escapes in an agent's text, commands and tool output never reach %s", async (_, terminal) => {
  const command = "printf '\\033[2Jbad\\007'; exit 1 # \u202e";
  const host = await reinsHost({ script: [call('Bash', { command }), { text: HOSTILE }] });
  const run = host.run(['Go', '--permissions', 'allow-all'], { terminal, env: { NO_COLOR: '1' } });
  const { stdout, stderr } = await run.done;
  expect((stdout + stderr).replaceAll('\r\n', '\n')).not.toMatch(CONTROLS);
  expect(stdout).toMatch(/^A.*B.*CDEFG/m);
});

test('a terminal gets text as it comes, and is told when a message is discarded', async () => {
  const host = await reinsHost();
  const run = host.run(['Go'], { terminal: true });
  host.model.add({ text: ['Void', run.shows('Void')], end: 'cut' }, 'Whole');
  expect((await run.done).text).toMatch(/Void\n(.*\n)*! That message broke off\. Disregard it\.\n(.*\n)*Whole\n/);
});

test('a discarded message never reaches a pipe', async () => {
  const host = await reinsHost({ script: [{ text: ['Void', ' and', ' cut'], paceMs: 50, end: 'cut' }, 'Whole'] });
  expect(await host.run().done).toMatchObject({ code: 0, stdout: 'Whole\n' });
  expect(await host.stored()).toContain('message.discarded');
});

test('a closed pipe cancels the turn without an error', async () => {
  const host = await reinsHost({ script: () => ({ hang: true }) });
  host.model.add({ text: 'First', ...call('Glob', { pattern: '*' }) });
  const run = host.run();
  run.child.stdout.destroy();
  const { code, stderr } = await run.done;
  expect(code).toBe(141);
  expect(stderr).not.toMatch(/error|EPIPE/i);
  expect((await host.stored()).slice(-2)).toEqual(['turn.cancelled', 'session.closed']);
});

test('an answer that cannot be written is a failure', async () => {
  const host = await reinsHost({ script: ['Done'] });
  const readOnly = openSync(host.write('answer', ''), 'r');
  const { code, stderr } = await host.run(['Go'], { stdio: ['ignore', readOnly, 'pipe'] }).done;
  closeSync(readOnly);
  expect(code).toBe(1);
  expect(stderr).toContain('The answer could not be written: EBADF');
});
