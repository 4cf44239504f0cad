import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toPromise } from 'xstate';
import { checkout } from '../../setup/checkout.js';
import { AWKWARD, startRelease } from '../../support/release-workflow.js';
import { manifest, reinsHost } from './reins.js';

const USAGE = { emit: { type: 'usage', data: { inputTokens: 1200, outputTokens: 30, cachedInputTokens: 0 } } };

async function workflowHost() {
  const host = await reinsHost();
  const program = await host.neighbour(() => [USAGE, 'A plan']);
  return {
    ...host,
    program,
    start: (id, options) => startRelease(program, id, options),
    workflows: (...args) => host.reins(['workflows', ...args]).done,
    /** Runs a printed command as a shell would. */
    paste: (line) =>
      host.launch(['sh', '-c', `reins() { "$0" "$BIN" "$@"; }; ${line}`, process.execPath], {
        env: { BIN: join(checkout, manifest.bin.reins) },
      }).done,
  };
}

test('workflows are listed with their process and state, and narrowed', async () => {
  const host = await workflowHost();
  (await host.start('old', { machine: 'other', owner: 'ada' })).actor.stop();
  const { actor } = await host.start('done');
  actor.send({ type: 'skip' });
  await toPromise(actor);
  await host.start('new');
  const rows = (await host.workflows()).stdout
    .split('\n')
    .map((line) => line.split(/ {2,}/).filter((_, column) => column !== 4));
  expect(rows.slice(1, -1).sort()).toEqual([
    ['done', 'release', 'completed', '-', 'over'],
    ['new', 'release', 'running, needs input', `pid ${process.pid}`, 'confirming'],
    ['old', 'other', 'suspended, needs input', '-', 'confirming'],
  ]);
  const ids = async (...args) => (await host.json('workflows', ...args)).map(({ id }) => id);
  expect(await ids('--status', 'completed')).toEqual(['done']);
  expect(await ids('--needs-input', '--machine', 'release')).toEqual(['new']);
  expect(await ids('list', '--owner', 'ada')).toEqual(['old']);
});

test('show has the timers, context, steps and requests, and its command answers the request', async () => {
  const host = await workflowHost();
  const { actor, request } = await host.start(AWKWARD);
  const { stdout } = await host.workflows('show', "it's", '--store', host.store);
  expect(stdout).toMatch(/^Timer +due in 59m \d+s · after 3600000 in release\.confirming$/m);
  expect(stdout).toContain('"note": "private\\u202e"');
  expect(stdout).toMatch(/:plan:1 +scripted +closed +1,200 tokens in, 30 out\n.*:confirm:1 +\(a person\) +needs input/);
  expect(await host.json('workflows', 'show', AWKWARD)).toMatchObject({
    ...{ id: AWKWARD, state: 'confirming', requests: [request] },
    sessions: [{ agent: 'scripted' }, { id: request.sessionId }],
  });
  const [, command] = /\? Ship it\?\n {2}(reins respond .*--store.*)/.exec(stdout);
  expect((await host.paste(`${command} approve`)).stderr).toBe('Ship it? → approved\n');
  expect(await toPromise(actor)).toEqual({ result: { type: 'approve', scope: 'once' } });
  const [, transcript] = /`(reins show .*)`/.exec((await host.paste(`${command} deny`)).stderr);
  expect((await host.paste(transcript)).stdout).toMatch(/^Ship it\?\n│ Step one\n│ Step two\n.* asked\n.* approved\n/);
});

test('an event with data reaches the machine, and a follower ends with the output', async () => {
  const host = await workflowHost();
  await host.start('w');
  const follower = host.reins(['workflows', 'show', 'w', '--follow']);
  await follower.shows('reins respond');
  for (const [type, data, cause] of [
    ['skip', '{', 'not valid JSON'],
    ['skip', '{"type":"break"}', 'no "type"'],
    ['xstate.stop', '{}', 'an event of yours'],
  ]) {
    expect(await host.workflows('send', 'w', type, data)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  }
  await host.workflows('send', 'w', 'skip', '{"run":7}');
  expect(await follower.done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/completed · over\nOutput .*"run": 7/s),
  });
  expect(await host.workflows('send', 'w', 'skip')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is completed'),
  });
});

test('a follower leaves at Ctrl-C, and exits with 1 and the error of a workflow that fails', async () => {
  const host = await workflowHost();
  const { actor } = await host.start('w');
  const [left, stays] = [[], ['--json']].map((more) => host.reins(['workflows', 'show', 'w', '-f', ...more]));
  await Promise.all([left.shows('confirming'), stays.shows('confirming')]);
  left.child.kill('SIGINT');
  expect((await left.done).code).toBe(130);
  actor.send({ type: 'break' });
  const { code, stdout } = await stays.done;
  expect([code, JSON.parse(stdout.trim().split('\n').at(-1)).error.message]).toEqual([1, 'private failure']);
});

test('cancel and delete need a whole name, and delete needs a workflow that has ended', async () => {
  const host = await workflowHost();
  const { actor } = await host.start('issue-42');
  const ended = toPromise(actor).catch((error) => error.code);
  expect(await host.workflows('cancel', 'issue-4')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('whole name'),
  });
  expect(await host.workflows('delete', 'issue-42')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Cancel it'),
  });
  expect((await host.workflows('cancel', 'issue-42')).code).toBe(0);
  expect([await ended, await host.program.runtime.listRequests()]).toEqual(['cancelled', []]);
  expect((await host.workflows('delete', 'issue-42')).code).toBe(0);
  expect(await host.program.runtime.listWorkflows()).toEqual([]);
});
