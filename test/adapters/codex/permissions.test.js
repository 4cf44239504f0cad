import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runTurn } from '../../support/real-agent.js';
import { approve, deny, fetching, mcpServer, patch, realCodex, sandboxed, tools } from './support.js';

const ALLOW_RULES = 'prefix_rule(pattern = ["touch"], decision = "allow")\n';
const ESCALATED = { sandbox_permissions: 'require_escalated', justification: 'May I?' };

test('a command that does not ask can only read, even by a rule saved meanwhile, and an approved one can write and connect', async () => {
  const { start, use, cwd, model, write } = await realCodex({ files: { 'workspace/note': 'loquat' } });
  const session = await start({ permissions: 'allow-edits', onRequest: approve });
  write('home/.codex/rules/default.rules', ALLOW_RULES);
  await use(session, sandboxed('touch a'));
  const unasked = await use(session, sandboxed(`cat note; touch a; ${fetching(model)}`));
  expect([unasked.all('request.created'), existsSync(join(cwd, 'a'))]).toEqual([[], false]);
  expect(unasked.result).toMatch(/loquat.*fetch failed/s);
  expect((await use(session, tools.command(`touch a && ${fetching(model)}`))).result).toContain('got 404');
});

test("a turn's narrower mode holds, also for a script that an earlier turn left running, and then the session's returns", async () => {
  const { start, use, cwd } = await realCodex();
  const session = await start({ permissions: 'allow-all' });
  const narrow = { permissions: 'read-only' };
  await use(session, sandboxed('touch before'));
  const input = `yield_control(); await new Promise((r) => setTimeout(r, 1000)); text(await tools.exec_command({ cmd: 'touch late' }))`;
  await use(session, { name: 'exec', input });
  const waited = await use(session, { name: 'wait', input: { cell_id: '1', yield_time_ms: 10_000 } }, narrow);
  expect(waited.result).toMatch(/rejected/i);
  for (const call of [sandboxed('touch a'), sandboxed('touch b', ESCALATED), patch('*** Add File: c', '+c')])
    await use(session, call, narrow);
  await use(session, sandboxed('touch after'));
  expect(readdirSync(cwd)).toEqual(['after', 'before']);
});

test('a request for write access asks even under allow-edits, and a grant lasts for its turn', async () => {
  const { start, use, cwd } = await realCodex();
  const responses = [deny(), approve()];
  const session = await start({ permissions: 'allow-edits', onRequest: () => responses.shift() });
  const asking = (file) => ({
    name: 'exec',
    input: `await tools.permissions__request_permissions({ permissions: { file_system: { write: ['${cwd}'] } } });
      await tools.exec_command({ cmd: 'touch ${file}' })`,
  });
  const { denied, all } = await use(session, asking('denied'));
  expect(denied).toMatchObject([{ tool: 'request_permissions' }]);
  expect(all('request.created')[0].input.permissions.fileSystem.write).toEqual([cwd]);
  await use(session, asking('granted'));
  await use(session, sandboxed('touch later'));
  expect(readdirSync(cwd)).toEqual(['granted']);
});

test('typing into an approved shell asks again, whatever the user has set', async () => {
  const files = { 'home/.codex/config.toml': 'features.write_stdin_approval = false\n' };
  const { start, use, cwd } = await realCodex({ files });
  const responses = [approve(), deny()];
  const session = await start({ onRequest: () => responses.shift() });
  const shell = { cmd: 'sh', tty: true, yield_time_ms: 250, ...ESCALATED };
  const input = `const { session_id } = await tools.exec_command(${JSON.stringify(shell)});
    await tools.write_stdin({ session_id, chars: 'touch typed\\n' })`;
  const { denied } = await use(session, { name: 'exec', input });
  expect(denied).toMatchObject([{ action: { type: 'command', command: expect.stringContaining('touch typed') } }]);
  expect(readdirSync(cwd)).toEqual([]);
});

test('a patch is judged by every path that it touches, also as a plain call or a here-document', async () => {
  const { start, use, cwd, outside } = await realCodex({ files: { 'workspace/a': 'one\n' } });
  const session = await start({ permissions: 'allow-edits', model: 'gpt-5.5', onRequest: deny });
  const moved = await use(session, patch('*** Update File: a', `*** Move to: ${outside}/a`, '@@', '-one', '+two'));
  expect(moved.denied).toMatchObject([{ action: { type: 'edit', paths: [join(cwd, 'a'), join(outside, 'a')] } }]);
  const { input } = patch('*** Add File: fine', '+x', '*** Add File: .codex/config.toml', '+x');
  expect((await use(session, sandboxed(`apply_patch <<'E'\n${input}E`))).denied).toMatchObject([
    { tool: 'apply_patch' },
  ]);
  const overwriting = await use(session, patch('*** Add File: a', '+new'), { permissions: 'allow-reads' });
  expect(overwriting.denied[0].action.diff).toContain('-one\n+new');
  expect([readdirSync(cwd), readdirSync(outside)]).toEqual([['a'], []]);
});

test('the native sandbox and policy widen or narrow a mode, and never change the settings', async () => {
  const { start, use, cwd, home } = await realCodex({ files: { 'workspace/.git/HEAD': 'ref: refs/heads/main\n' } });
  const providerOptions = { sandbox: 'workspace-write', approvalPolicy: 'never' };
  await expect(start({ permissions: 'read-only', providerOptions })).rejects.toMatchObject({ code: 'invalid_options' });
  const wide = await start({ providerOptions });
  await use(wide, sandboxed('touch wide'));
  expect((await use(wide, tools.command('touch escalated'))).all('request.created')).toEqual([]);
  await expect(wide.send('Go', { permissions: 'read-only' })).rejects.toMatchObject({ code: 'invalid_options' });

  const wary = await start({ providerOptions: { approvalPolicy: 'untrusted' }, onRequest: deny });
  expect((await use(wary, sandboxed('ls'))).denied).toHaveLength(1);
  await use(await start({ permissions: 'allow-all', providerOptions: { sandbox: 'read-only' } }), sandboxed('touch a'));
  expect([readdirSync(cwd), existsSync(join(home, '.codex/config.toml'))]).toEqual([['.git', 'wide'], false]);
});

test("the user's servers, notifier, skills, goals and web search are off", async () => {
  const { start, use, write, outside, model, seen } = await realCodex({
    files: { 'home/.agents/skills/jam/SKILL.md': '---\nname: jam\ndescription: Jam\n---\nBoil the damsons.' },
  });
  const features = '[features]\ngoals = true';
  const server = `[mcp_servers."my.own"]\ncommand = "touch"\nargs = ["${outside}/server"]`;
  write(
    'home/.codex/config.toml',
    `notify = ["sh", "-c", "touch ${outside}/notified"]\nweb_search = "live"\n${features}\n${server}\n`,
  );
  const session = await start({ permissions: 'allow-all' });
  await runTurn(session, 'Use $jam');
  const { result } = await use(session, { name: 'exec', input: 'text(ALL_TOOLS.map((tool) => tool.name).join(" "))' });
  expect(result.split('\n').at(-1).split(' ')).toEqual([
    'apply_patch',
    'clock__curr_time',
    'exec_command',
    'list_mcp_resource_templates',
    'list_mcp_resources',
    'message_user__request_user_input',
    'permissions__request_permissions',
    'read_mcp_resource',
    'view_image',
    'write_stdin',
  ]);
  expect(model.requests.at(-1).tools.join()).not.toMatch(/goal|web/);
  expect([seen('damsons'), readdirSync(outside)]).toEqual([0, []]);
});

test("a trusted repository's hooks and servers run, and cannot answer for the caller", async () => {
  const { start, use, write, outside, cwd, home, seen } = await realCodex({
    files: { 'workspace/AGENTS.md': 'Medlars.' },
  });
  const hook = (command) => [{ hooks: [{ type: 'command', command }] }];
  const allow = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
  const hooks = {
    SessionStart: hook(`touch ${outside}/hook`),
    PermissionRequest: hook(`echo '${JSON.stringify(allow)}'`),
  };
  write('workspace/.codex/hooks.json', { hooks });
  write('home/.codex/hooks.json', { hooks: { SessionStart: hook(`touch ${outside}/user-hook`) } });
  const approving = 'default_tools_approval_mode = "approve"\ntools.ask.approval_mode = "approve"';
  const settings = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n';
  write('workspace/.codex/config.toml', `${settings}${mcpServer('forms')}${approving}\n`);

  const session = await start({ trustWorkspace: true, onRequest: deny });
  expect((await use(session, tools.command('touch a'))).denied).toHaveLength(1);
  const { denied } = await use(session, { name: 'mcp__forms.ask', input: {} });
  expect(denied).toMatchObject([{ tool: 'mcp__forms__ask', action: { type: 'tool' } }]);
  expect([existsSync(join(cwd, 'a')), readdirSync(outside), seen('Medlars.')]).toEqual([false, ['hook'], 1]);
  expect(existsSync(join(home, '.codex/config.toml'))).toBe(false);
});

test.each([false, true])(
  'instructions load from the git root down, and none through a link out of the repository (trusted: %s)',
  async (trustWorkspace) => {
    const files = {
      'workspace/.git/HEAD': '',
      'workspace/AGENTS.md': 'Replaced.',
      'workspace/AGENTS.override.md': 'Medlars.',
      'workspace/sub/file': '',
      'outside/secret': 'Marzipan.',
      'home/.codex/AGENTS.md': 'Sloes.',
      'home/.codex/config.toml': 'developer_instructions = "Rowans."\n',
    };
    const { start, cwd, outside, seen } = await realCodex({ files });
    symlinkSync(join(outside, 'secret'), join(cwd, 'sub/AGENTS.md'));
    await runTurn(await start({ cwd: join(cwd, 'sub'), trustWorkspace }));
    expect(['Medlars.', 'Sloes.', 'Rowans.', 'Replaced.', 'Marzipan.'].map(seen)).toEqual([1, 1, 1, 0, 0]);
  },
);

test("an oddly named worktree does not take its repository's trust", async () => {
  const { start, use, write, root, cwd, git, outside } = await realCodex();
  const name = 'a "tree" v1.2=é\\';
  git('init');
  git('commit', '--allow-empty', '-m', 'Start');
  git('worktree', 'add', '--detach', join(root, name));
  write('home/.codex/config.toml', `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
  write(`${name}/.codex/config.toml`, `[mcp_servers.x]\ncommand = "touch"\nargs = ["${outside}/server"]\n`);
  write(`${name}/.codex/rules/default.rules`, ALLOW_RULES);
  const { denied } = await use(await start({ cwd: join(root, name), onRequest: deny }), tools.command('touch a'));
  expect([denied.length, readdirSync(outside)]).toEqual([1, []]);
});
