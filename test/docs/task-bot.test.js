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

/** The bot in a repository, with Claude Code and Codex on its `PATH`. `start` runs it on a terminal. */
async function botHost(tasks, script) {
  const host = await offlineHost({ script, files: { 'tasks.txt': tasks } });
  commit(host.cwd, { 'README.md': 'A project\n' });
  const { env: forCodex, auth } = codex.offline(host.model.url, host.home);
  const folders = [agentPath('claude'), agentPath('codex'), process.execPath].map(dirname);
  const env = { ...forCodex, OPENAI_API_KEY: auth.apiKey, PATH: [...folders, '/usr/bin', '/bin'].join(delimiter) };
  const bot = [process.execPath, join(example, 'bot.mjs'), '../tasks.txt'];
  return {
    ...host,
    start: () => host.launch(['sh', '-c', 'echo $$ > ../pid; exec "$@"', 'sh', ...bot], { env, terminal: true }),
    kill: () => process.kill(Number(host.read('pid')), 'SIGKILL'),
  };
}

test('killed halfway and started again, it finishes the list, repeats nothing and asks again', async () => {
  const seen = [];
  const diffs = {};
  let reviews = 0;
  let stall;
  const stalled = new Promise((resolve) => {
    stall = resolve;
  });
  const script = ({ model, messages, toolResults: [result] }) => {
    const text = messages.map((message) => message.text).join('\n');
    const [, name] = /Make (\w+)\.txt/.exec(text);
    const agent = model.startsWith('claude') ? claude : codex;
    const isReview = text.includes('review how');
    seen.push(`${isReview ? 'review' : 'work'} ${name}`);
    if (!isReview && result && !messages.at(-1).text.includes('now approved')) return 'Made.';
    if (!isReview && name === 'risky' && /Process exited|exit_code/.test(result?.text)) return 'Made.';
    if (!isReview && name === 'risky') return calls(agent.tools.command('echo ran >> risky.txt'));
    if (!isReview) return calls(agent.tools.write(`${name}.txt`, `${name}\n`));
    if (result) {
      diffs[name] = result.text;
      return agent.answer({ accepted: name !== 'risky', reason: `Saw \x1b[2J${name}.` })[0];
    }
    if (++reviews !== 2) return calls(agent.tools.hostTool('diff', {}));
    stall(name);
    return { hang: true };
  };
  const host = await botHost('claude: Make one.txt\ncodex: Make risky.txt\nclaude: Make two.txt\n', script);

  const first = host.start();
  await first.shows('Allow?');
  const unfinished = await stalled;
  host.kill();
  expect((await first.done).text).toContain('echo ran >> risky.txt');
  seen.length = 0;

  const second = host.start();
  await second.shows('Allow?');
  expect(second.text()).toMatch(/codex: Make risky\.txt\n[\s\S]*│ .*echo ran >> risky\.txt/);
  second.type('y\n');
  const { code, text, stdout } = await second.done;
  expect(new Set(seen), text).toEqual(new Set([`review ${unfinished}`, 'work risky', 'review risky']));
  expect(text.split('Allow?')).toHaveLength(2);
  expect(stdout).not.toContain('\x1b[2J');
  expect(code).toBe(1);

  const results = [...text.matchAll(/^(\w+) \w+ Make (\w+)\.txt\n {2}Saw \2\.\n {2}(.*)/gm)];
  const found = results.map(([, status, name, folder]) => {
    expect(git(folder, 'status', '--short')).toBe(`?? ${name}.txt`);
    expect(diffs[name]).toContain(`+++ b/${name}.txt`);
    return [name, status, readFileSync(join(folder, `${name}.txt`), 'utf8')];
  });
  expect(found.sort()).toEqual([
    ['one', 'accepted', 'one\n'],
    ['risky', 'rejected', 'ran\n'],
    ['two', 'accepted', 'two\n'],
  ]);

  // Finished work needs neither an agent nor its worktree.
  git(host.cwd, 'worktree', 'remove', '--force', results[0][3]);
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
