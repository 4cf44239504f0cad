import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { readTasks } from '../../docs/examples/task-bot/tasks.mjs';
import { agentPath } from '../agents/install.js';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { scratch } from '../support/puppet.js';
import { commit, git } from '../support/repository.js';

const example = join(checkout, 'docs/examples/task-bot');
const [claude, codex] = ['claude', 'codex'].map(agentProfile);
const calls = (call) => ({ toolCalls: [call] });
const COMMANDS = ['--setup', 'echo once >> installed', '--test', 'cat installed && ! grep broken *.txt'];

/** The bot in a repository, with Claude Code and Codex on its `PATH`. `start` runs it on a terminal. */
async function botHost(tasks, script) {
  const host = await offlineHost({ script, files: { 'tasks.txt': tasks } });
  commit(host.cwd, { '.gitignore': 'installed\n' });
  const { env: forCodex, auth } = codex.offline(host.model.url, host.home);
  const folders = [agentPath('claude'), agentPath('codex'), process.execPath].map(dirname);
  const env = { ...forCodex, OPENAI_API_KEY: auth.apiKey, PATH: [...folders, '/usr/bin', '/bin'].join(delimiter) };
  const bot = [process.execPath, join(example, 'bot.mjs'), '../tasks.txt', ...COMMANDS];
  return {
    ...host,
    start: () => host.launch(['sh', '-c', 'echo $$ > ../pid; exec "$@"', 'sh', ...bot], { env, terminal: true }),
    kill: () => process.kill(Number(host.read('pid')), 'SIGKILL'),
  };
}

test('killed halfway and started again, it asks again, repeats nothing, rewinds what is rejected and commits the rest', async () => {
  const seen = [];
  const diffs = {};
  const retries = {};
  let stall;
  const stalled = new Promise((resolve) => {
    stall = resolve;
  });
  const script = ({ model, messages, toolResults: [result] }) => {
    const text = messages.map((message) => message.text).join('\n');
    const [, name] = /Make (\w+)\.txt/.exec(text);
    const agent = model.startsWith('claude') ? claude : codex;
    const isReview = text.includes('review how');
    const isRetry = text.includes('An earlier attempt');
    seen.push(`${isReview ? 'review' : 'work'} ${name}`);
    if (isRetry) retries[name] ??= text;
    if (!isReview && result && !messages.at(-1).text.includes('now approved')) return 'Made.';
    if (!isReview && name === 'risky' && /Process exited|exit_code/.test(result?.text)) return 'Made.';
    if (!isReview && name === 'risky' && !isRetry) return calls(agent.tools.command('echo ran >> risky.txt'));
    if (!isReview && name === 'flawed' && !isRetry) return calls(agent.tools.write('wrong.txt', 'broken\n'));
    if (!isReview) return calls(agent.tools.write(`${name}.txt`, `${name}\n`));
    if (result) {
      diffs[name] = [...(diffs[name] ?? []), ...result.text.match(/\+(ran|risky|flawed|broken)\b/g)];
      return agent.answer({ accepted: name !== 'risky', reason: `Saw \x1b[2J${name}.` })[0];
    }
    if (!stall) return calls(agent.tools.hostTool('diff', {}));
    stall = stall();
    return { hang: true };
  };
  const host = await botHost('claude: Make flawed.txt\ncodex: Make risky.txt\n', script);

  const first = host.start();
  await first.shows('Allow?');
  await stalled;
  host.kill();
  expect((await first.done).text).toContain('echo ran >> risky.txt');
  seen.length = 0;

  const second = host.start();
  await second.shows('Allow?');
  expect(second.text()).toMatch(/codex: Make risky\.txt\n[\s\S]*│ .*echo ran >> risky\.txt/);
  second.type('y\n');
  const { code, text, stdout } = await second.done;
  expect(new Set(seen), text).toEqual(new Set(['review flawed', 'work risky', 'review risky']));
  expect(text.split('Allow?')).toHaveLength(2);
  expect(stdout).not.toContain('\x1b[2J');
  expect(code).toBe(1);

  // A second attempt has the reason, and neither the files nor the memory of the first.
  expect(retries).toEqual({
    flawed: expect.stringContaining('The tests failed:\nonce\nbroken'),
    risky: expect.stringMatching(/undone\. Saw /),
  });
  expect(Object.values(retries).filter((history) => history.includes('Made.'))).toEqual([]);
  expect(diffs).toEqual({ flawed: ['+flawed'], risky: ['+ran', '+risky'] });
  const results = [...text.matchAll(/^(\w+) \w+ Make (\w+)\.txt\n {2}Saw \2\.\n(?: {2}Commit (\w+)\n)? {2}(.*)/gm)];
  const found = results.map(([, status, name, made = 'HEAD', folder]) => {
    expect([git(folder, 'status', '--short'), readFileSync(join(folder, 'installed'), 'utf8')]).toEqual(['', 'once\n']);
    return [name, status, git(folder, 'log', '--format=%s', '--name-only', `main..${made}`)];
  });
  expect(found.sort()).toEqual([
    ['flawed', 'accepted', 'Make flawed.txt\n\nflawed.txt'],
    ['risky', 'rejected', ''],
  ]);

  // Finished work needs neither an agent nor its worktree.
  git(host.cwd, 'worktree', 'remove', '--force', results[0][4]);
  seen.length = 0;
  const third = await host.start().done;
  expect(results.filter(([result]) => !third.text.includes(result))).toEqual([]);
  expect(seen).toEqual([]);
}, 180_000);

test('it passes strict TypeScript', () => {
  const { status, stdout } = spawnSync(join(checkout, 'node_modules/.bin/tsc'), ['-p', example], { encoding: 'utf8' });
  expect(status, stdout).toBe(0);
});

const REVIEWERS = new Map(Object.entries({ claude: 'codex', codex: 'claude' }));

function tasksIn(content) {
  const file = join(scratch(), 'tasks.txt');
  writeFileSync(file, content);
  return readTasks(file, REVIEWERS);
}

test('a task keeps its id however the file is saved, spaced or ordered', async () => {
  const tasks = await readTasks(join(example, 'tasks.txt'), REVIEWERS);
  expect(tasks.map(({ agent }) => agent)).toEqual(['claude', 'codex', 'claude']);
  const lines = tasks.map(({ agent, text }) => ` ${agent.toUpperCase()} :\t${text.normalize('NFD')} `).reverse();
  expect(await tasksIn(`\ufeff${lines.join('\r\n\r\n')}`)).toEqual(tasks.toReversed());
});

test.each([
  ['\nFix: the build', /Line 2 must be "AGENT: TASK", where AGENT is claude or codex/],
  ['claude:', /Line 1 must be/],
  ['# Nothing yet', /no tasks/],
  ['claude: Go\nClaude:  Go', /Line 2 repeats a task/],
  [Buffer.from('claude: Café', 'latin1'), /Save it as UTF-8/],
])('a task file with a fault is refused: %#', async (content, message) => {
  await expect(tasksIn(content)).rejects.toThrow(message);
});
