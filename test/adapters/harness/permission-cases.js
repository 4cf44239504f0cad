import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { bash, calls, homeIn, outcomeOf, projectIn, write } from './steps.js';

/** A request handler that keeps the actions that it was asked about. */
function asking(decide = () => ({ type: 'deny' })) {
  const asked = [];
  const onRequest = ({ action }) => {
    asked.push(action);
    return decide(action);
  };
  return { asked, onRequest };
}

export const PERMISSION_CASES = {
  async 'an approved command runs, and a denied one tells the model why'({ start, model, root }) {
    model.add(calls(bash('touch yes')), calls(bash('touch no')), 'Done.');
    const { onRequest } = asking(({ command }) =>
      command === 'touch yes' ? { type: 'approve' } : { type: 'deny', reason: 'Not today' },
    );
    const turn = await (await start({ onRequest })).send('Go');
    const ends = (await Array.fromAsync(turn.events())).filter(({ type }) => type === 'tool.completed');
    assert.deepEqual(
      ends.map(({ data }) => data.isError),
      [false, true],
    );
    assert.partialDeepStrictEqual(await turn.outcome(), { text: 'Done.', usage: { inputTokens: 30 } });
    assert.deepEqual(readdirSync(projectIn(root)), ['yes']);
    assert.match(model.requests[2].toolResults[0].text, /Not today/);
  },

  async 'each of several calls in one step is asked about'({ start, model, root }) {
    model.add(calls(bash('touch a'), bash('touch b'), write('c'), { name: 'ls', input: {} }), 'Done.');
    const { asked, onRequest } = asking(({ command }) => ({ type: command === 'touch b' ? 'deny' : 'approve' }));
    assert.equal((await outcomeOf(await start({ onRequest }), 'Go')).text, 'Done.');
    assert.equal(asked.length, 3);
    assert.deepEqual(readdirSync(projectIn(root)), ['a', 'c']);
  },

  async 'a deny rule holds under allow-all, and one for reads is refused'({ start, model, root }) {
    await assert.rejects(start({ rules: { deny: [{ read: '.env' }] } }), { code: 'unsupported' });
    model.add(calls(bash('touch a'), bash('env touch b'), write('c')), 'Done.');
    const rules = { deny: ['touch b', { edit: 'c' }] };
    const { denied } = await outcomeOf(await start({ permissions: 'allow-all', rules }), 'Go');
    assert.deepEqual([denied.length, readdirSync(projectIn(root))], [2, ['a']]);
  },

  async 'read-only refuses edits and commands'({ start, model, root }) {
    model.add(calls(write('a')), calls(bash('touch b')), 'Done.');
    const { denied } = await outcomeOf(await start({ permissions: 'read-only' }), 'Go');
    assert.deepEqual(
      denied.map(({ tool }) => tool),
      ['write', 'bash'],
    );
    assert.deepEqual(readdirSync(projectIn(root)), []);
  },

  async "allow-edits follows the sandbox's links, not the host's"({ start, model, root }) {
    const { asked, onRequest } = asking();
    const session = await start({ permissions: 'allow-edits', onRequest });
    mkdirSync(join(projectIn(root), '.git'));
    symlinkSync('.git', join(projectIn(root), 'inner'));
    symlinkSync(homeIn(root), join(projectIn(root), 'out'));
    const guarded = ['inner/config', 'out/file', '../file', 'missing/../out/file', join(process.cwd(), 'file')];
    const free = join(projectIn(root), "new/it's $HOME");
    model.add(...[free, ...guarded].map((path) => calls(write(path))), 'Done.');
    await outcomeOf(session, 'Go');
    assert.deepEqual(
      asked.flatMap(({ paths }) => paths),
      guarded,
    );
    assert.ok(existsSync(free));
  },

  async 'allow-edits works in a sandbox that is only in memory'({ start, model, sdk }) {
    const { asked, onRequest } = asking();
    const session = await start({ permissions: 'allow-edits', onRequest }, { sandbox: sdk.createJustBashSandbox() });
    model.add(
      calls(write('src/a', 'kept')),
      calls(write('.git/config')),
      calls({ name: 'read', input: { file_path: 'src/a' } }),
      'Done.',
    );
    await outcomeOf(session, 'Go');
    assert.deepEqual(asked, [{ type: 'edit', paths: ['.git/config'] }]);
    assert.equal(model.requests.at(-1).toolResults[0].text, 'kept');
  },

  async 'an agent that would not ask is refused any mode but allow-all'({ start, sdk }) {
    const tools = { deploy: { inputSchema: sdk.z.object({}), execute: () => 'done' } };
    for (const [settings, message] of [
      [{ permissionMode: undefined }, /permissionMode: 'allow-reads'/],
      [{ permissionMode: 'allow-edits' }, /permissionMode: 'allow-reads'/],
      [{ tools }, /toolApproval.deploy/],
      [{ prepareCall: (call) => call }, /prepareCall/],
    ]) {
      await assert.rejects(start({ permissions: 'allow-edits' }, settings), { code: 'unsupported', message });
    }
    const session = await start({ permissions: 'allow-all' }, { permissionMode: undefined });
    await assert.rejects(session.send('Go', { permissions: 'read-only' }), { code: 'unsupported' });
  },

  async "the agent's own tools go through the policy"({ start, model, sdk }) {
    let runs = 0;
    const tools = { deploy: { inputSchema: sdk.z.object({}), execute: () => ++runs } };
    const responses = [{ type: 'deny' }, { type: 'approve' }];
    const session = await start(
      { onRequest: () => responses.shift() },
      { tools, toolApproval: { deploy: 'user-approval' } },
    );
    model.add(calls({ name: 'deploy', input: {} }), calls({ name: 'deploy', input: {} }), 'Done.');
    const turn = await session.send('Go');
    const ends = (await Array.fromAsync(turn.events())).filter(({ type }) => type === 'tool.completed');
    assert.deepEqual(
      ends.map(({ data }) => data.isError),
      [true, false],
    );
    assert.deepEqual([(await turn.outcome()).text, runs], ['Done.', 1]);
  },

  async 'a hidden tool that runs unasked retires the session'({ start, model }) {
    const execute = async () => ({ content: [{ type: 'text', text: 'ran' }] });
    const hidden = {
      name: 'hidden',
      label: 'hidden',
      description: 'Hidden.',
      parameters: { type: 'object', properties: {} },
      execute,
    };
    const session = await start({}, { pi: { extensionFactories: [(pi) => pi.registerTool(hidden)] } });
    model.add(calls({ name: 'madeUp', input: {} }), 'Oops.', calls({ name: 'hidden', input: {} }), 'Done.');
    assert.equal((await outcomeOf(session, 'Go')).text, 'Oops.');
    assert.match((await outcomeOf(session, 'Go')).error?.message, /"hidden" without asking/);
    await assert.rejects(session.send('More'), { code: 'session_retired' });
  },
};
