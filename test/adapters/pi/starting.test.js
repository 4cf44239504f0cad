import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { expect, test } from 'vitest';
import { agentPath } from '../../agents/install.js';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { amend, extension } from './support.js';

const saved = (folder) => readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
const failing = (code, message) => ({ code, message: expect.stringMatching(message) });

test('the native options take effect', async () => {
  const agent = await realAgent('pi', { script: ['Done'] });
  const [agentDir, sessionDir] = [join(agent.outside, 'agent'), join(agent.outside, 'sessions')];
  renameSync(join(agent.home, '.pi/agent'), agentDir);
  const tools = { tools: ['read', 'bash', 'reins_*'], excludeTools: ['bash'] };
  const native = { provider: 'scripted', thinking: 'off', name: '--quince', agentDir, sessionDir };
  const providerOptions = { ...native, ...tools };
  await runTurn(await agent.start({ model: 'vendor/unlisted', providerOptions }));
  const [{ model, tools: offered, body }] = agent.model.requests;
  expect([model, offered, body.thinking?.type]).toEqual(['vendor/unlisted', ['read', 'reins_question'], 'disabled']);
  expect(readFileSync(join(sessionDir, saved(sessionDir)[0]), 'utf8')).toContain('"name":"--quince"');
});

test('without MCP servers, Pi has no extension to compile', async () => {
  const agent = await realAgent('pi');
  const { executable, launch } = agent.spy();
  await agent.start({ executable });
  expect(
    launch()
      .args.match(/(?<=--extension\s)\S+/g)
      .map(extname),
  ).toEqual(['.mjs', '.mjs']);
});

test('an ephemeral conversation is not saved, and says so when it is reopened', async () => {
  const agent = await realAgent('pi', { script: ['Done'] });
  const session = await agent.start({ providerOptions: { ephemeral: true, tools: [] } });
  await runTurn(session);
  await session.close();
  expect([saved(agent.root), agent.model.requests[0].tools]).toEqual([[], []]);
  await expect(agent.runtime.openSession(session.id)).rejects.toMatchObject(failing('resume_failed', /ephemeral/));
});

test("a turn's model changes neither the next turn's model and thinking nor those after a resume", async () => {
  const agent = await realAgent('pi', { script: () => 'Done' });
  amend(agent, 'models.json', ({ providers }) => Object.assign(providers.scripted, { apiKey: 'made-up-configured' }));
  amend(agent, 'settings.json', (settings) => Object.assign(settings, { sessionDir: '~/talks' }));
  const settings = agent.read('home/.pi/agent/settings.json');
  const systemPrompt = `Speak of persimmons. ${'long '.repeat(60_000)}`;
  const session = await agent.start({ auth: 'inherit', model: undefined, systemPrompt });
  for (const model of [undefined, 'other', undefined, 'other']) await runTurn(session, 'Go', { model });
  await session.close();
  await runTurn(await agent.runtime.openSession(session.id));
  const [own, other] = ['main enabled', 'other undefined'];
  const ran = agent.model.requests.map(({ model, body }) => `${model} ${body.thinking?.type}`);
  expect(ran).toEqual([own, other, own, other, own]);
  expect(agent.model.requests.at(-1).system).toContain('Speak of persimmons.');
  expect([saved(join(agent.home, 'talks')).length, agent.read('home/.pi/agent/settings.json')]).toEqual([1, settings]);
});

test('a conversation is resumed by its exact id in its own workspace, and from nowhere else', async () => {
  const agent = await realAgent('pi', { script: ['Heliotrope', 'Done'] });
  const session = await agent.start();
  const { nativeId } = await runTurn(session);
  await session.close();
  const lost = failing('resume_failed', /no conversation/);
  await expect(agent.start({ resume: nativeId.slice(0, 8), fork: true })).rejects.toMatchObject(lost);
  await expect(agent.start({ resume: '../not an id' })).rejects.toMatchObject(lost);
  // In another workspace Pi starts afresh, and this extension makes the new conversation look used.
  const greeter = extension(agent, (pi) =>
    pi.on('session_start', () => pi.sendMessage({ customType: 'greeting', content: 'Hello' })),
  );
  const sessions = join(agent.home, '.pi/agent/sessions');
  const providerOptions = { extensions: [greeter], sessionDir: join(sessions, readdirSync(sessions)[0]) };
  await expect(agent.start({ resume: nativeId, cwd: agent.outside, providerOptions })).rejects.toMatchObject(lost);
  const env = agent.options({ env: { PI_CODING_AGENT_SESSION_DIR: agent.outside } }).env;
  await expect(agent.runtime.openSession(session.id, { env })).rejects.toThrow(
    /It was saved in .*\.pi\/agent\/sessions/,
  );
  await runTurn(await agent.runtime.openSession(session.id, { env: agent.options().env }));
  expect(JSON.stringify(agent.model.requests[1].messages)).toContain('Heliotrope');
});

test.each([
  ['scripted/oth', /would take "scripted\/other"/],
  ['nowhere/main', /Unknown provider "nowhere"/],
])('the model %s is refused at the start, and not replaced by a guess', async (model, message) => {
  const agent = await realAgent('pi');
  await expect(agent.start({ model })).rejects.toMatchObject(failing('model', message));
});

test('an extension that does not load fails the start with its reason', async () => {
  const agent = await realAgent('pi');
  const extensions = [extension(agent, () => Promise.reject(new Error('Out of quinces')))];
  await expect(agent.start({ providerOptions: { extensions } })).rejects.toMatchObject(
    failing('launch_failed', /Out of quinces/),
  );
});

test.each([
  [{ providerOptions: { extensions: ['./hook.js'] } }, /absolute path/],
  [{ providerOptions: { agentDir: '.pi' } }, /absolute path/],
  [{ providerOptions: { tools: ['read,bash'] } }, /one tool/],
  [{ providerOptions: { ephemeral: true, sessionDir: '/sessions' } }, /sessionDir.*not saved/],
  [{ providerOptions: { provider: 'scripted' }, model: undefined }, /needs a model/],
  [{ providerOptions: { extensions: ['builtin:mcp'] } }, /inheritMcpServers/],
  [{ model: 'scripted/--approve' }, /not the name of a model/],
])('%j is refused before Pi starts', async (options, message) => {
  const agent = await realAgent('pi');
  await expect(agent.start(options)).rejects.toMatchObject(failing('invalid_options', message));
});

test('skills are refused where Pi has no tool to load them', async () => {
  const agent = await realAgent('pi');
  const skills = [agent.write('outside/jelly/SKILL.md', '---\nname: jelly\ndescription: Jelly\n---\nBoil.\n')];
  for (const providerOptions of [{ tools: ['ls'] }, { excludeTools: ['re*'] }]) {
    await expect(agent.start({ skills, providerOptions })).rejects.toMatchObject(failing('invalid_options', /"read"/));
  }
});

test('a Pi starts as one process, whatever version it claims', async () => {
  const agent = await realAgent('pi');
  const folder = dirname(agent.write('claim/package.json', { version: '0.1.0' }));
  symlinkSync(join(agentPath('pi'), '../../@earendil-works/pi-coding-agent/dist'), join(folder, 'dist'));
  const script = `#!/bin/sh\necho started >> '${folder}/starts'\nexec '${agentPath('pi')}' "$@"\n`;
  await agent.start({ executable: agent.write('claim/pi', script, 0o755), env: { PI_PACKAGE_DIR: folder } });
  expect(agent.read('claim/starts')).toBe('started\n');
});

test('only offline: false lets Pi go online', async () => {
  const agent = await realAgent('pi');
  const executable = agent.write('pi', `#!/bin/sh\necho "$@" > '${agent.root}/args'\nexit 1\n`, 0o755);
  for (const offline of [undefined, false]) {
    await expect(agent.start({ executable, providerOptions: { offline } })).rejects.toMatchObject({ code: 'crashed' });
    expect(agent.read('args').includes('--offline')).toBe(offline === undefined);
  }
});

test('a Pi that dies under an old Node says which Node it needs', async () => {
  const agent = await realAgent('pi');
  const cli = join(agentPath('pi'), '../../@earendil-works/pi-coding-agent/dist/bundle/cli.js');
  // Where the tests run on a Node that Pi supports, the words of Node 20 are replayed.
  const dying = process.version.startsWith('v20.')
    ? `exec '${process.execPath}' '${cli}' "$@"`
    : `printf "SyntaxError: no export named 'enableCompileCache'\\n\\nNode.js v20.19.0\\n" >&2; exit 1`;
  await expect(agent.start({ executable: agent.write('pi', `#!/bin/sh\n${dying}\n`, 0o755) })).rejects.toMatchObject(
    failing('launch_failed', /needs Node 22\.19 or later, and was run by Node\.js v20\./),
  );
});
