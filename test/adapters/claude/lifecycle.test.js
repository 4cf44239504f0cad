import { execFile, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const longTool = call('Bash', { command: 'echo $$ > pid.tmp; mv pid.tmp tool.pid; exec sleep 600' });

/** A process gives no event when a stranger's child starts or ends, so these two poll. */
const toolPid = (agent) => vi.waitFor(() => Number(agent.read('workspace/tool.pid')), { timeout: 20_000 });
const gone = (pid) =>
  vi.waitFor(() => expect(`${spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout}`).toMatch(/^\s*(Z|$)/), {
    timeout: 20_000,
  });

function inNewHost(agent, job) {
  const script = fileURLToPath(new URL('host.js', import.meta.url));
  const input = JSON.stringify({ store: join(agent.root, 'agents.db'), ...job });
  const running = promisify(execFile)(process.execPath, [script, input], {
    env: { PATH: process.env.PATH, HOME: agent.home },
  });
  onTestFinished(() => running.child.kill('SIGKILL'));
  return { child: running.child, outcome: running.then(({ stdout }) => JSON.parse(stdout)) };
}

test('a cancel while text streams keeps the text so far, and the next turn works', async () => {
  const agent = await realAgent('claude', { script: [{ text: 'So far', end: 'hang' }, 'Next'] });
  const session = await agent.start();
  const turn = await session.send('Go');
  await firstEvent(turn, 'message.delta');
  await turn.cancel();
  expect(await turn.outcome()).toMatchObject({ status: 'cancelled', text: 'So far' });
  expect(await runTurn(session)).toMatchObject({ status: 'completed', text: 'Next' });
});

test('a cancel during a tool ends the command, and the next turn works', async () => {
  const agent = await realAgent('claude', { script: [longTool, 'Next'] });
  const session = await agent.start({ permissions: 'allow-all' });
  const turn = await session.send('Go');
  const pid = await toolPid(agent);
  await turn.cancel();
  expect((await turn.outcome()).status).toBe('cancelled');
  await gone(pid);
  expect((await runTurn(session)).text).toBe('Next');
});

test('a cancel straight after the send is not lost', async () => {
  const script = ({ messages }) => (messages.at(-1).text.includes('Answer now') ? 'Next' : { hang: true });
  const session = await (await realAgent('claude', { script })).start();
  for (const options of [{}, {}, { model: 'haiku' }]) {
    const turn = await session.send('Go', options);
    await turn.cancel();
    expect((await turn.outcome()).status).toBe('cancelled');
  }
  expect((await runTurn(session, 'Answer now')).text).toBe('Next');
});

test('a forced close during a tool leaves no process and makes no further model call', async () => {
  const agent = await realAgent('claude', { script: [longTool] });
  const { executable, launch } = agent.spy();
  const session = await agent.start({ permissions: 'allow-all', executable });
  const turn = await session.send('Go');
  const pid = await toolPid(agent);
  await session.close({ force: true });
  expect((await turn.outcome()).status).toBe('interrupted');
  await Promise.all([gone(pid), gone(launch().pid)]);
  expect(agent.model.requests).toHaveLength(1);
});

test('a killed agent retires its session and loses its tool, and the conversation can be reopened', async () => {
  const agent = await realAgent('claude', { script: ['First answer', longTool, 'Back'] });
  const { executable, launch } = agent.spy();
  const session = await agent.start({ permissions: 'allow-all', executable });
  await runTurn(session);
  const turn = await session.send('Go');
  const pid = await toolPid(agent);
  process.kill(launch().pid, 'SIGKILL');
  expect((await turn.outcome()).error).toMatchObject({ code: 'crashed', retryable: true, uncertain: true });
  await expect(session.send('Go')).rejects.toMatchObject({ code: 'session_retired' });
  await gone(pid);

  const back = await runTurn(await agent.runtime.openSession(session.id));
  expect(back).toMatchObject({ text: 'Back', usage: { inputTokens: 10, outputTokens: 5 } });
  expect(agent.model.requests[2].messages).toContainEqual({ role: 'assistant', text: 'First answer' });
});

test('a host killed during a tool leaves no process and makes no further model call', async () => {
  const agent = await realAgent('claude', { script: [longTool] });
  const { executable, launch } = agent.spy();
  const host = inNewHost(agent, { start: agent.options({ permissions: 'allow-all', executable }), prompt: 'Go' });
  const pid = await toolPid(agent);
  host.child.kill('SIGKILL');
  await expect(host.outcome).rejects.toMatchObject({ signal: 'SIGKILL' });
  await Promise.all([gone(pid), gone(launch().pid)]);
  expect(agent.model.requests).toHaveLength(1);
});

test('a new host continues the conversation under its stored mode, and counts only its own turn', async () => {
  const usage = { inputTokens: 1000, outputTokens: 70, cachedInputTokens: 400 };
  const agent = await realAgent('claude', {
    script: [
      { text: 'Noted', usage },
      { ...call('Write', { file_path: 'made', content: '' }), usage },
      { text: 'Heron', usage },
    ],
  });
  const start = agent.options({ id: 's', permissions: 'read-only', model: 'sonnet' });
  const first = await inNewHost(agent, { start, prompt: 'The word is heron' }).outcome;
  const second = await inNewHost(agent, { open: 's', prompt: 'Which word?' }).outcome;
  expect(first.usage).toMatchObject(usage);
  expect(first.usage.costUsd).toBeGreaterThan(0);
  expect(second).toMatchObject({ text: 'Heron', nativeId: first.nativeId, denied: [{ tool: 'Write' }] });
  expect(second.usage).toEqual({
    inputTokens: 2000,
    outputTokens: 140,
    cachedInputTokens: 800,
    costUsd: expect.closeTo(2 * first.usage.costUsd, 8),
  });
  expect(agent.model.requests[1].messages[0].text).toContain('The word is heron');
  expect(agent.model.requests[1].model).toContain('sonnet');
  expect(existsSync(join(agent.cwd, 'made'))).toBe(false);
});

test("a large system prompt adds to Claude's own and holds after a resume, which a turn's model does not", async () => {
  const agent = await realAgent('claude', { script: () => 'Ok' });
  const { executable, launch } = agent.spy();
  const systemPrompt = `${'Mind the gap. '.repeat(22_000)}END`;
  const session = await agent.start({ systemPrompt, executable });
  await runTurn(session);
  await runTurn(session, 'Go', { model: 'haiku' });
  await session.close();
  await runTurn(await agent.runtime.openSession(session.id, { auth: { oauthToken: 'sk-ant-oat01-made-up' } }));
  const [first, , resumed] = agent.model.requests;
  for (const { system } of [first, resumed]) {
    expect(system.includes(systemPrompt)).toBe(true);
    expect(system.replace(systemPrompt, '')).toContain('Claude Code');
  }
  expect(resumed).toMatchObject({ model: first.model, credential: 'sk-ant-oat01-made-up' });
  expect(launch().args).not.toContain('Mind the gap');
});

test('a session that never had a turn reopens', async () => {
  const agent = await realAgent('claude', { script: ['Ok'] });
  const session = await agent.start();
  await session.close();
  expect((await runTurn(await agent.runtime.openSession(session.id))).text).toBe('Ok');
});

test('a conversation that is lost, elsewhere or unknown is never started afresh', async () => {
  const agent = await realAgent('claude', { script: ['Ok'] });
  const session = await agent.start();
  await runTurn(session);
  await session.close();
  const failed = (words) => ({ code: 'resume_failed', message: expect.stringContaining(words) });
  const { env } = agent.options({ env: { HOME: agent.outside } });
  await expect(agent.runtime.openSession(session.id, { env })).rejects.toMatchObject(failed(`saved in ${agent.home}`));
  rmSync(join(agent.home, '.claude/projects'), { recursive: true });
  await expect(agent.runtime.openSession(session.id)).rejects.toMatchObject(failed('no conversation'));
  for (const resume of [randomUUID(), '--continue'])
    await expect(agent.start({ resume })).rejects.toMatchObject(failed(resume));
});
