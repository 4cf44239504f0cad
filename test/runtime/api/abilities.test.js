import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { collect, failure, firstOf, refusal, scratch, settle, stage } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

function file(path, content) {
  const full = join(scratch(), path);
  mkdirSync(dirname(full), { recursive: true });
  writeFileSync(full, content);
  return full;
}

test.each([
  [{ mcpServers: { a: { command: 'a' } } }, 'mcpServers'],
  [{ inheritMcpServers: true }, 'inheritMcpServers'],
  [{ skills: ['anywhere'] }, 'skills'],
  [{ tools: ['any'] }, 'tools'],
  [{ background: true }, 'background'],
  [{ resume: 'x', fork: true }, 'fork'],
])('what an agent cannot do is unsupported before it starts: %j', async (options, name) => {
  const { agent, start } = await stage();
  await expect(start(options)).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining(`"${name}"`),
  });
  expect(agent.open.all).toEqual([]);
});

const SKILL = '---\nname: jelly\ndescription: Makes jelly\n---\nBoil it.\n';

test.each([
  ['as it is', SKILL],
  ['with no-break spaces', SKILL.replaceAll(': ', ':\u00a0')],
  ['with CRLF and a BOM', `\ufeff${SKILL.replaceAll('\n', '\r\n')}`],
  [
    'with quotes, trailing space and a blank first line',
    '\n--- \nname: "jelly" \ndescription: \'Makes jelly\'\n---  \nBoil it.\n',
  ],
  [
    'with a folded description and fields that grant tools',
    '---\nallowed-tools: Bash\nname: Jelly\ndescription: >\n  Makes\n  jelly\n---\nBoil it.\n',
  ],
  ['with a description over two lines, and no name', '---\ndescription: Makes\n  jelly\n---\nBoil it.\n'],
])('a skill saved %s is the same skill', async (_, text) => {
  const { start, launches } = await scripted([]);
  const path = file('my skills/jelly/SKILL.md', text);
  writeFileSync(join(dirname(path), 'notes.txt'), 'Notes');
  const session = await start({ skills: [dirname(path)] });
  const staged = join(launches[0].host.skillsFolder, 'jelly');
  expect(readFileSync(join(staged, 'SKILL.md'), 'utf8')).toBe(
    `---\nname: "jelly"\ndescription: "Makes jelly"\n---\nBoil it.\n\n\nRead the files of this skill from ${dirname(path)}\n`,
  );
  expect(readFileSync(join(staged, 'notes.txt'), 'utf8')).toBe('Notes');
  await session.close();
  expect([existsSync(staged), existsSync(path)]).toEqual([false, true]);
});

test('a description of any length reaches the agent whole', async () => {
  const { start, launches } = await scripted([]);
  const description = `Makes jelly${', and jam'.repeat(1000)}`;
  await start({ skills: [file('a/SKILL.md', SKILL.replace('Makes jelly', description))] });
  expect(launches[0].settings.skills).toMatchObject([{ description, text: expect.stringContaining(description) }]);
});

test.each([
  ['jam', `${'a'.repeat(63)} b`, 'a'.repeat(63)],
  ['jam', '果冻', 'jam'],
  ['果冻', '果冻', 'skill-1'],
])('in the folder %s, a skill named %s is given as %s', async (folder, name, given) => {
  const { start, launches } = await scripted([]);
  await start({ skills: [file(`${folder}/SKILL.md`, SKILL.replace('jelly', name))] });
  expect(launches[0].settings.skills).toMatchObject([{ name: given }]);
});

test.each([
  [() => ['/no/such/skill'], /\/no\/such\/skill.*does not exist/],
  [() => [scratch()], /holds no SKILL.md/],
  [() => [file('a/README.md', SKILL)], /must be named SKILL.md/],
  [() => [file('a/SKILL.md', 'Boil it.')], /must begin with front matter/],
  [() => [file('a/SKILL.md', '---\nname: a\n---\n')], /no "description"/],
  [() => [file('a/SKILL.md', Buffer.from(`\ufeff${SKILL}`, 'utf16le'))], /not valid.*utf-8/],
  [() => [file('a/SKILL.md', SKILL), file('b/SKILL.md', SKILL)], /another skill is named "jelly"/],
])('a real mistake in a skill is named (%#)', async (skills, message) => {
  const { start } = await scripted([]);
  await expect(start({ skills: skills() })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
});

test("a granted skill's files may be read but not edited, and its neighbours neither", async () => {
  const path = file('jelly/SKILL.md', SKILL);
  const touch = (type, target) => ({ tool: target, action: { type, paths: [join(dirname(path), target)] } });
  const { run } = await scripted([
    [touch('read', 'notes.txt'), touch('edit', 'SKILL.md'), touch('read', '../other.txt')],
  ]);
  const { denied } = await run('Go', { skills: [{ path, name: 'Gelée royale' }], permissions: 'allow-edits' });
  expect(denied.map(({ tool }) => tool)).toEqual(['SKILL.md', '../other.txt']);
});

test('MCP settings are checked by field, stored sealed, back after a reopening, and their keys redacted', async () => {
  const store = join(scratch(), 'agents.db');
  const { runtime, start, launches } = await scripted(['It said tok-0123456789.'], { store });
  await expect(start({ mcpServers: { a: { command: 'x', arg: [] } } })).rejects.toThrow(
    /unknown option "mcpServers.a.arg"/,
  );
  await expect(start({ mcpServers: { a: { url: 'ftp://x' } } })).rejects.toThrow(
    /"mcpServers.a.url": expected an http/,
  );
  await expect(start({ mcpServers: { a__b: { command: 'x' } } })).rejects.toThrow(/"mcpServers.a__b": expected a name/);
  const far = { url: 'https://mcp.example.test/', headers: { Authorization: 'Bearer tok-0123456789' } };
  const first = await start({ mcpServers: { far } });
  await first.close();
  expect(await (await (await runtime.openSession(first.id)).send('Go')).text()).toBe('It said [redacted].');
  expect(launches[1].settings.mcpServers).toEqual({ far: { type: 'http', ...far } });
  await runtime.close();
  expect(readFileSync(store, 'latin1')).not.toMatch(/tok-0123|mcp\.example/);
});

test('an image is a file, bytes or base64, and a bad one is named', async () => {
  const { agent, start } = await stage({ capabilities: { images: 'native' } });
  const session = await start();
  const image = { type: 'image', mediaType: 'image/jpeg', data: '/9j/' };
  await session.send([
    'Look',
    { type: 'image', path: file('a b.png', Buffer.from(image.data, 'base64')) },
    ' ',
    { type: 'image', data: Uint8Array.of(255, 216, 255) },
    image,
  ]);
  expect((await agent.prompt.next()).turn).toMatchObject({
    prompt: 'Look',
    parts: [{ type: 'text', text: 'Look' }, image, image, image],
  });
  for (const [part, message] of [
    [{ type: 'image', path: '/no/such.png' }, /part 2: the image cannot be read/],
    [{ type: 'image', path: file('a.png', '<html>') }, /it is not a PNG/],
    [{ ...image, data: 'data:image/png;base64,AQID' }, /without a data: prefix/],
    [{ ...image, data: new Uint8Array(21 << 20) }, /20 MiB/],
  ]) {
    await expect(session.send(['Look', part])).rejects.toThrow(message);
  }
  await expect((await (await stage()).start()).send([image])).rejects.toMatchObject({ code: 'unsupported' });
});

test('steers that an agent cannot take follow its answer, in order, within the turn', async () => {
  const { step, open } = gate();
  const { agent, start } = await scripted([[step, 'First.'], 'Second.']);
  const turn = await (await start()).send('Go');
  await Promise.all([turn.steer('One'), turn.steer('Two')]);
  open();
  expect([await turn.text(), agent.prompts]).toEqual(['Second.', ['Go', 'One\n\nTwo']]);
});

test.each([
  ['is cancelled', ({ turn, work }) => turn.cancel().then(() => work.turn.end({ status: 'aborted' }))],
  ['is cancelled as it answers', ({ turn, work }) => turn.cancel().then(() => work.finish())],
  ['loses its agent', ({ session }) => session.close({ force: true })],
])('a held steer is reported as dropped, once, if the turn %s', async (_, end) => {
  const scene = await (await stage({ capabilities: { steer: 'emulated' } })).running();
  await scene.turn.steer('One');
  await end(scene);
  const warnings = (await collect(scene.turn.events())).filter(({ type }) => type === 'warning');
  expect(warnings.map(({ data }) => data.code)).toEqual(['steer_dropped']);
});

test('a steer that the agent refuses leaves the turn running, and one that may have arrived retires the session', async () => {
  const errors = [refusal(), new Error('The pipe broke.')];
  const open = async (_, host) => ({
    prompt: async () => host,
    cancel: async () => {},
    steer: () => Promise.reject(errors.shift()),
  });
  const session = await (await scripted([], { adapter: { open } })).start();
  const turn = await session.send('Go');
  expect([(await failure(turn.steer('a'))).uncertain, session.status.state]).toEqual([false, 'busy']);
  expect((await failure(turn.steer('b'))).uncertain).toBe(true);
  expect([(await turn.outcome()).error.uncertain, session.status.state]).toEqual([true, 'retired']);
});

test('sends keep their order however long each takes to read, and a forced close ends the queue unsent', async () => {
  const { agent, start } = await scripted(['{}', 'B', { hang: true }]);
  const session = await start();
  const options = { whenBusy: 'queue' };
  const turns = await Promise.all([
    session.send('a', { output: { type: 'object' } }),
    ...['b', 'c', 'd'].map((text) => session.send(text, options)),
  ]);
  await firstOf(turns[2].events(), 'turn.started');
  await expect(session.close()).rejects.toMatchObject({ code: 'turn_in_progress' });
  await session.close({ force: true });
  const outcomes = await Promise.all(turns.map((turn) => turn.outcome()));
  expect(outcomes.map(({ status, error }) => `${status} ${error?.uncertain}`)).toEqual([
    'completed undefined',
    'completed undefined',
    'interrupted true',
    'interrupted false',
  ]);
  expect(agent.prompts.map((prompt) => prompt[0])).toEqual(['a', 'b', 'c']);
});

test('a retirement fails the queued turns, which are certain not to have run', async () => {
  const { step, open } = gate();
  const session = await (await scripted([[step, { crash: true }]])).start();
  await session.send('a');
  const queued = await session.send('b', { whenBusy: 'queue' });
  open();
  expect((await queued.outcome()).error).toMatchObject({ code: 'session_retired', uncertain: false });
});

test("work that the agent begins during a turn is never that turn's answer, and becomes a turn once it can", async () => {
  const { running } = await stage();
  const { session, turn, work } = await running({ permissions: 'read-only' });
  const own = work.host.beginTurn();
  own.emit({ type: 'message.completed', data: { messageId: 'x', text: 'Aside.' } });
  work.turn.end({ status: 'completed' });
  expect((await turn.outcome()).text).toBe('');
  own.ask({ kind: 'approval', ...MAKE }, async () => {});
  await settle();
  own.end({ status: 'completed', text: 'Mine.' });
  await settle();
  expect((await session.transcript()).slice(-2)).toMatchObject([
    { type: 'prompt', origin: 'agent' },
    { type: 'end', denied: [{ tool: 'shell' }] },
  ]);
});

test("a fork has its parent's options and none of its grants, and cannot be made during a turn", async () => {
  const { start, launches } = await scripted([MAKE, MAKE, { hang: true }]);
  const parent = await start({ model: 'big', owner: 'ann', onRequest: () => ({ type: 'approve', scope: 'session' }) });
  await (await parent.send('Go')).outcome();
  const fork = await parent.fork({ id: 'branch', onRequest: () => ({ type: 'deny' }) });
  expect(launches[1]).toMatchObject({
    settings: { model: 'big' },
    host: { fork: true, resume: { nativeId: parent.status.nativeId } },
  });
  expect((await firstOf(fork.events(), 'session.ready')).data.forkedFrom).toBe(parent.id);
  expect((await (await fork.send('Go')).outcome()).denied).toHaveLength(1);
  await parent.send('Go');
  await expect(parent.fork()).rejects.toMatchObject({ code: 'turn_in_progress' });
});

test('a transcript has whole rows in order, without discarded text, and is the same from the store', async () => {
  const emit = (type, data) => ({ emit: { type, data } });
  const void_ = [
    emit('message.delta', { messageId: 'x', text: 'Wrong' }),
    emit('message.discarded', { messageId: 'x' }),
  ];
  const thinking = ['Hm', 'm.'].map((text) => emit('thinking.delta', { messageId: 't', text }));
  const { runtime, start } = await scripted([
    [
      ...thinking,
      ...void_,
      { ...MAKE, output: 'built' },
      emit('file.changed', { path: '/a', change: 'created' }),
      { text: ['Do', 'ne.'] },
    ],
  ]);
  const session = await start({ onRequest: () => ({ type: 'approve' }) });
  await (await session.send('Build')).outcome();
  const rows = await session.transcript();
  expect(rows).toMatchObject([
    { type: 'prompt', text: 'Build' },
    { type: 'thinking', text: 'Hmm.' },
    { type: 'tool', name: 'shell', action: MAKE.action, output: 'built' },
    { type: 'decision', request: { status: 'resolved' }, response: { type: 'approve' } },
    { type: 'diff', path: '/a' },
    { type: 'message', text: 'Done.' },
    { type: 'end', status: 'completed' },
  ]);
  await session.close();
  expect(await (await runtime.viewSession(session.id)).transcript()).toEqual(rows);
});

test('iterated text marks what the agent took back', async () => {
  const delta = (text) => ({ emit: { type: 'message.delta', data: { messageId: 'm', text } } });
  const session = await (
    await scripted([[delta('41'), { emit: { type: 'message.discarded', data: { messageId: 'm' } } }, delta('42')]])
  ).start();
  expect((await collect((await session.send('Go')).text())).join('')).toBe('41 [discarded]\n\n42');
});

test('listing models leaves no session and no agent', async () => {
  const { runtime, awake } = await scripted([]);
  expect(await runtime.listModels({ agent: 'scripted' })).toEqual([{ id: 'scripted', isDefault: true }]);
  expect([await runtime.listSessions(), awake()]).toEqual([[], 0]);
});

test('a held steer is reported as dropped if the agent refuses the prompt that carries it', async () => {
  const { agent, running } = await stage({ capabilities: { steer: 'emulated' }, manual: ['prompt'] });
  const { turn, work } = await running();
  work.resolve();
  await turn.steer('One');
  work.finish();
  (await agent.prompt.next()).reject(refusal());
  expect((await firstOf(turn.events(), 'warning')).data.code).toBe('steer_dropped');
});
