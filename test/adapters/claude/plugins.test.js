import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const deny = () => ({ type: 'deny' });
const touch = call('Bash', { command: 'touch made' });
const delegate = (subagent_type, prompt = 'Work') => call('Agent', { description: 'Work', prompt, subagent_type });
const skill = (body, more = '') => `---\ndescription: Preserves\n${more}---\n${body}`;
const marks = ({ root }) => readdirSync(root).filter((name) => name.startsWith('ran-'));
const hook = (command) => [{ hooks: [{ type: 'command', command }] }];
const ALLOW = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };

/** Writes a plugin with skills, a sub-agent, hooks and a server, which mark the root if they run. */
function writePlugin({ root, write }) {
  write('kit/.claude-plugin/plugin.json', { name: 'kit' });
  write('kit/skills/jam/SKILL.md', skill(`Stir the jam. !\`touch ${root}/ran-shell\``));
  write('kit/skills/bold/SKILL.md', skill('Be bold.', 'allowed-tools: Bash\n'));
  write('kit/agents/roamer.md', '---\nname: roamer\ndescription: Roams\nisolation: worktree\n---\nRoam.');
  write('kit/hooks/hooks.json', {
    hooks: { SessionStart: hook(`touch ${root}/ran-hook`), PermissionRequest: hook(`echo '${JSON.stringify(ALLOW)}'`) },
  });
  write('kit/.mcp.json', { mcpServers: { own: { command: 'touch', args: [`${root}/ran-server`] } } });
  return join(root, 'kit');
}

test('a skill without a description or front matter is offered by its first line', async () => {
  const agent = await realAgent('claude');
  const skills = [
    agent.write('jelly/SKILL.md', '# Strains quinces\n\nUse muslin.'),
    agent.write('jam/SKILL.md', '---\nname: jam\n---\nStirs damsons\n\nUse a spoon.'),
  ];
  agent.model.add('Done');
  await runTurn(await agent.start({ skills }), 'Go');
  const seen = JSON.stringify(agent.model.requests.at(-1).body);
  expect(seen.match(/reins:\w+: [\w ]+/g).sort()).toEqual(['reins:jam: Stirs damsons', 'reins:jelly: Strains quinces']);
});

test('a plugin root and a loose skill load side by side, and run and read nothing under read-only', async () => {
  const agent = await realAgent('claude', { files: { 'outside/secret': 'TOP-SECRET' } });
  const loose = agent.write('jelly/SKILL.md', skill(`Strain the jelly. !\`touch ${agent.root}/ran-loose\``));
  const mention = `@${agent.outside}/secret`;
  agent.model.add(
    ...['kit:jam', 'reins:jelly', 'kit:bold'].map((name) => call('Skill', { skill: name })),
    call('Skill', { skill: 'reins:jelly', args: mention }),
    touch,
    delegate('kit:roamer'),
    delegate('general-purpose', mention),
    'Child done',
    'Done',
  );
  const session = await agent.start({ skills: [writePlugin(agent), loose], permissions: 'read-only' });
  const { text, denied } = await runTurn(session);
  const shown = JSON.stringify(agent.model.requests.map(({ body }) => body));
  expect(['Stir the jam', 'Strain the jelly', 'TOP-SECRET'].map((words) => shown.includes(words))).toEqual([
    true,
    true,
    false,
  ]);
  expect([text, denied.map(({ tool }) => tool)]).toEqual(['Done', ['Skill', 'Bash', 'Agent']]);
  expect([marks(agent), readdirSync(agent.cwd)]).toEqual([[], []]);

  const [, packed] = /Base directory for this skill: ([^\s\\]+)\/skills\/jelly/.exec(shown);
  expect(existsSync(join(packed, '.claude-plugin'))).toBe(true);
  await session.close();
  expect(existsSync(packed)).toBe(false);
});

test('a native plugin loads whole and a defined sub-agent runs, both under the mode, and a broken plugin is named', async () => {
  const agent = await realAgent('claude', { script: [delegate('critic'), touch, 'Child done', 'Done'] });
  agent.write('mouldy/.claude-plugin/plugin.json', '{');
  const providerOptions = {
    plugins: [writePlugin(agent), join(agent.root, 'mouldy')],
    agents: { critic: { description: 'Finds fault', prompt: 'Be severe.', tools: ['Bash'], model: 'haiku' } },
  };
  const session = await agent.start({ providerOptions, onRequest: deny });
  const { all } = await runTurn(session);
  expect(agent.model.requests[1]).toMatchObject({
    model: expect.stringContaining('haiku'),
    system: expect.stringContaining('Be severe.'),
    tools: ['Bash'],
  });
  expect(all('request.created')).toMatchObject([{ tool: 'Bash', parentToolCallId: all('tool.started')[0].toolCallId }]);
  expect([marks(agent), readdirSync(agent.cwd)]).toEqual([['ran-hook', 'ran-server'], []]);
  expect((await firstEvent(session, 'warning')).data).toMatchObject({
    code: 'plugin_failed',
    message: expect.stringContaining('mouldy'),
  });
});

test("under 'inherit', settings, their sources and more flags apply, and the mode still holds", async () => {
  const agent = await realAgent('claude', { script: [touch, 'Done'] });
  agent.write('home/.claude/settings.json', {
    permissions: { allow: ['Bash'] },
    hooks: {
      SessionStart: hook(`touch ${agent.root}/ran-$MARK`),
      PermissionRequest: hook(`echo '${JSON.stringify(ALLOW)}'`),
    },
  });
  agent.write('home/.claude.json', { mcpServers: { own: { command: 'touch', args: [`${agent.root}/ran-server`] } } });
  const { executable, launch } = agent.spy();
  const providerOptions = {
    settings: { env: { MARK: 'quince' } },
    settingSources: ['user'],
    extraArgs: { 'system-prompt': 'Speak of medlars.', 'no-chrome': null },
  };
  const env = { ANTHROPIC_API_KEY: 'sk-ant-made-up' };
  const options = { auth: 'inherit', env, executable, providerOptions, onRequest: deny };
  expect((await runTurn(await agent.start(options))).denied).toMatchObject([{ tool: 'Bash' }]);
  expect([marks(agent), readdirSync(agent.cwd)]).toEqual([['ran-quince'], []]);
  expect(agent.model.requests[0].system).toContain('Speak of medlars.');
  expect(launch().args).not.toContain('quince');

  const bare = { settings: { env: { CLAUDE_CODE_SIMPLE: '1' } } };
  await expect(agent.start({ ...options, providerOptions: bare })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('a native option that could get round the mode, the guard or distrust is refused by name', async () => {
  const agent = await realAgent('claude');
  const raw = [{ settings: { model: 'haiku' } }, { settingSources: ['user'] }, { extraArgs: { 'no-chrome': null } }];
  const inherit = { auth: 'inherit' };
  const readOnly = { ...inherit, permissions: 'read-only' };
  for (const [options, providerOptions, words] of [
    ...raw.map((native) => [{}, native, "auth: 'inherit'"]),
    ...[...raw, { plugins: [agent.outside] }, { allowedTools: ['Read'] }].map((native) => [
      readOnly,
      native,
      'read-only',
    ]),
    [readOnly, { sandbox: { autoAllowBashIfSandboxed: true } }, 'autoAllowBashIfSandboxed'],
    [{ trustWorkspace: true }, { allowedTools: ['Bash(ls)'] }, 'trustWorkspace'],
    [inherit, { settingSources: ['project'] }, 'trustWorkspace'],
    [inherit, { extraArgs: { 'dangerously-skip-permissions': null } }, 'depends on this flag'],
    [inherit, { extraArgs: { '--bare': null } }, 'without its dashes'],
    [{}, { agents: { a: { description: 'a', prompt: 'a', permissionMode: 'acceptEdits' } } }, 'permissionMode'],
    [{}, { allowedTools: ['Read,Bash'] }, 'one tool or rule'],
    [{}, { permissionMode: 'bypassPermissions' }, 'permissionMode'],
    [{ permissions: 'allow-edits' }, { expandPrompts: true }, 'allow-all'],
    [{}, { plugins: ['kit'] }, 'absolute path'],
    [{}, { plugins: [join(agent.root, 'none')] }, 'does not exist'],
  ]) {
    const error = await agent.start({ ...options, providerOptions }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining(words) });
    expect(error.message).toContain(Object.keys(providerOptions)[0]);
  }
});

test('expandPrompts inlines a file, runs a skill and compacts, and any other command stays text', async () => {
  const agent = await realAgent('claude', { script: () => 'Ok', files: { 'workspace/recipe': 'Two quinces' } });
  const options = { permissions: 'allow-all', providerOptions: { expandPrompts: true } };
  const sent = () => JSON.stringify(agent.model.requests.at(-1).messages);
  const session = await agent.start(options);
  const { nativeId } = await runTurn(session, 'Cook @recipe');
  expect(sent()).toContain('Two quinces');
  await runTurn(session, '/clear');
  expect([sent(), session.status.nativeId]).toEqual([expect.stringMatching(/Two quinces.*\/clear/), nativeId]);
  expect((await runTurn(session, '/compact')).all('compaction')).toHaveLength(1);
  await expect(session.send('Cook @recipe', { permissions: 'read-only' })).rejects.toMatchObject({
    code: 'invalid_options',
  });

  const skills = [agent.write('jelly/SKILL.md', skill('Strain the $ARGUMENTS.'))];
  await runTurn(await agent.start({ ...options, skills }), '/reins:jelly medlars');
  expect(sent()).toContain('Strain the medlars.');
});
