import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const longTool = call('Bash', { command: 'echo $$ > pid.tmp; mv pid.tmp tool.pid; exec sleep 600' });

/** A process gives no event when a stranger's child starts or ends, so these two poll. */
const toolPid = (agent) => vi.waitFor(() => Number(agent.read('workspace/tool.pid')), { timeout: 20_000 });
const gone = (pid) =>
  vi.waitFor(() => expect(`${spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout}`).toMatch(/^\s*(Z|$)/), {
    timeout: 20_000,
  });

test('a cancel keeps the text so far, and is not lost while the model is being changed', async () => {
  const script = ({ messages }) =>
    messages.at(-1).text.includes('Answer now') ? 'Next' : { text: 'So far', end: 'hang' };
  const session = await (await realAgent('claude', { script })).start();
  const streaming = await session.send('Go');
  await firstEvent(streaming, 'message.delta');
  await streaming.cancel();
  expect(await streaming.outcome()).toMatchObject({ status: 'cancelled', text: 'So far' });
  for (const options of [{}, { model: 'haiku' }]) {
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

test("a large system prompt adds to Claude's own and holds after a resume, which a turn's model and usage do not", async () => {
  const usage = { inputTokens: 1000, outputTokens: 70, cachedInputTokens: 400 };
  const agent = await realAgent('claude', { script: () => ({ text: 'Ok', usage }) });
  const { executable, launch } = agent.spy();
  const systemPrompt = `${'Mind the gap. '.repeat(22_000)}END`;
  const session = await agent.start({ systemPrompt, executable });
  const before = await runTurn(session);
  await runTurn(session, 'Go', { model: 'haiku' });
  await session.close();
  const after = await runTurn(
    await agent.runtime.openSession(session.id, { auth: { oauthToken: 'sk-ant-oat01-made-up' } }),
  );
  expect(before.usage.costUsd).toBeGreaterThan(0);
  expect(after.usage).toEqual({ ...usage, costUsd: expect.closeTo(before.usage.costUsd, 8) });
  const [first, , resumed] = agent.model.requests;
  for (const { system } of [first, resumed]) {
    expect(system.includes(systemPrompt)).toBe(true);
    expect(system.replace(systemPrompt, '')).toContain('Claude Code');
  }
  expect(resumed).toMatchObject({ model: first.model, credential: 'sk-ant-oat01-made-up' });
  expect(launch().args).not.toContain('Mind the gap');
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
