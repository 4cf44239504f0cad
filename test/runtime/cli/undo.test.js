import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

test('turns are listed, diffed, rewound and forked, and a rewind is undone in a home that has lost the conversation', async () => {
  const host = await reinsHost({ script: () => 'Done.' });
  const reins = (...args) => host.reins(args).done;
  const jam = join(host.cwd, 'jam.txt');
  await host.run(['--session', 'task', 'Remember quince']).done;
  host.model.add(call('Write', { file_path: jam, content: 'stewed\n' }));
  await reins('run', '--session', 'task', '--checkpoints', '--permissions', 'allow-edits', 'Remember medlar');
  const [first, second] = await host.json('turns', 'task');
  expect((await reins('diff', 'task')).stdout).toMatch(/^diff --git a\/jam.txt.*\+stewed\n$/s);
  expect(await reins('rewind', 'task', first.id.slice(0, 8))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not recorded before'),
  });

  const { stdout, stderr } = await reins('rewind', 'task');
  expect([stdout, existsSync(jam)]).toEqual(['jam.txt\n', false]);
  expect((await reins('turns', 'task')).stdout).toMatch(/completed .* quince\n.* rewound .* medlar\n.* rewind /);
  expect((await reins('show', 'task')).stdout).toContain('1 turn(s) forgotten, 1 file(s) changed');

  rmSync(join(host.home, '.claude/projects'), { recursive: true });
  const undo = /To undo that: reins (.*)/.exec(stderr)[1].split(' ');
  expect([(await host.json(...undo)).restoredTurns, existsSync(jam)]).toEqual([[second.id], true]);
  const fork = (await reins('fork', 'task', '--at', second.id)).stdout.trim();
  await reins('run', '--session', fork, 'Which?');
  expect(JSON.stringify(host.model.requests.at(-1).messages).match(/quince|medlar/g)).toEqual(['quince']);
}, 120_000);
