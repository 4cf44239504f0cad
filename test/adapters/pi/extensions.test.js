import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { amend, apartFromTurns, extension } from './support.js';

async function startWith(agent, factory, options) {
  return agent.start({ ...options, providerOptions: { extensions: [extension(agent, factory)] } });
}

const lastPrompt = (agent) => agent.model.requests.at(-1).messages.at(-1).text;

test('each kind of dialog is a question, and its answer, refusal or expiry reaches the extension', async () => {
  const agent = await realAgent('pi', { script: () => 'Done' });
  const answers = ['Yes', 'No', 'Rowan', 'typed', 'two\nlines'].map((q1) => ({ type: 'answer', answers: { q1 } }));
  const responses = [...answers, { type: 'deny' }];
  const session = await startWith(
    agent,
    (pi) =>
      pi.on('input', async (_event, { ui }) => {
        const got = [
          await ui.confirm('Sure?', 'It is final.'),
          await ui.confirm('Really?', ''),
          await ui.select('Fruit?', ['Sloe', 'Rowan']),
          await ui.input('Name?'),
          await ui.editor('Revise', 'draft'),
          await ui.input('Refused?'),
          await ui.input('Expires?', '', { timeout: 50 }),
        ];
        return { action: 'transform', text: JSON.stringify(got) };
      }),
    { onRequest: () => responses.shift() ?? new Promise(() => {}) },
  );
  const { status, all } = await runTurn(session);
  expect([status, lastPrompt(agent)]).toEqual(['completed', '[true,false,"Rowan","typed","two\\nlines",null,null]']);
  expect(all('request.created').flatMap(({ questions }) => questions)).toMatchObject([
    { text: 'Sure?\n\nIt is final.', options: [{ label: 'Yes' }, { label: 'No' }], freeText: false },
    {},
    { options: [{ label: 'Sloe' }, { label: 'Rowan' }], freeText: false },
    { text: 'Name?', freeText: true },
    { text: 'Revise\n\ndraft', freeText: true },
    {},
    {},
  ]);
  expect(all('request.expired')).toMatchObject([{ reason: 'withdrawn' }]);
});

test('a cancel is not lost on a dialog, before Pi has taken the prompt or after, and leaves nothing queued', async () => {
  const agent = await realAgent('pi', { script: () => ({ hang: true }) });
  const session = await startWith(agent, (pi) => {
    pi.on('input', async ({ text }, { ui }) => void (text === 'Early' && (await ui.editor('Wait'))));
    pi.on('tool_call', async (_event, { ui }) => {
      await pi.sendUserMessage('Left over', { deliverAs: 'followUp' });
      await ui.confirm('Wait', '');
    });
  });
  const early = await session.send('Early');
  await firstEvent(early, 'request.created');
  await early.cancel();
  expect((await early.outcome()).status).toBe('cancelled');

  agent.model.add(call('bash', { command: 'touch ran' }));
  const late = await session.send('Late');
  await agent.runtime.respond((await firstEvent(late, 'request.created')).data.id, { type: 'cancel' });
  expect((await late.outcome()).status).toBe('cancelled');
  agent.model.add('Back');
  expect((await runTurn(session)).text).toBe('Back');
  expect(JSON.stringify(agent.model.requests)).not.toContain('Left over');
  expect(existsSync(join(agent.cwd, 'ran'))).toBe(false);
});

test('a dialog outside a turn is dismissed, also one that holds up the start', async () => {
  const agent = await realAgent('pi', { script: () => 'Done' });
  const session = await startWith(agent, (pi) => {
    const got = [];
    pi.on(
      'session_start',
      async (_event, { ui }) => void got.push(await ui.confirm('Start?', ''), await ui.editor('')),
    );
    pi.on('agent_settled', (_event, { ui }) => {
      setImmediate(async () => ui.notify(JSON.stringify([...got, await ui.select('Idle?', ['a'])]), 'warning'));
    });
  });
  const apart = apartFromTurns(session);
  expect((await runTurn(session)).all('request.created')).toEqual([]);
  const warnings = () => apart.filter(({ type }) => type === 'warning').map(({ data }) => data);
  await expect
    .poll(warnings)
    .toMatchObject([
      ...Array(3).fill({ code: 'dialog_dismissed' }),
      { code: 'extension_notice', message: '[false,null,null]' },
    ]);
});

test('a run that an extension starts by itself calls no model and answers no prompt', async () => {
  const agent = await realAgent('pi', { script: ['First', 'Second'] });
  const session = await startWith(agent, (pi) => {
    pi.on('session_start', () => void pi.sendUserMessage('Unasked'));
    pi.on('agent_settled', ({ aborted }) => void (aborted || pi.sendUserMessage('Unasked')));
  });
  const apart = apartFromTurns(session);
  expect([(await runTurn(session)).text, (await runTurn(session)).text]).toEqual(['First', 'Second']);
  await expect.poll(() => apart.filter(({ data }) => data.name === 'agent_settled').length).toBeGreaterThanOrEqual(2);
  expect(agent.model.requests).toHaveLength(2);
});

test("a prompt is never an extension's command, and one that an extension takes still ends its turn", async () => {
  const agent = await realAgent('pi', { script: ['Done'] });
  const session = await startWith(agent, (pi) => {
    pi.registerCommand('deploy', { handler: async () => {} });
    pi.on('input', ({ text }) => (text === 'Mine' ? { action: 'handled' } : undefined));
    pi.on('turn_start', () => Promise.reject(new Error('Broken hook')));
  });
  const taken = await runTurn(session, 'Mine');
  expect([taken.status, taken.text, taken.all('warning')]).toMatchObject([
    'completed',
    '',
    [{ code: 'prompt_handled' }],
  ]);
  const sent = await runTurn(session, '/deploy now');
  expect([sent.text, lastPrompt(agent)]).toEqual(['Done', ' /deploy now']);
  expect(sent.all('warning')).toEqual([{ code: 'extension_error', message: expect.stringContaining('Broken hook') }]);
});

test('Pi does not keep a prompt cache warm with model calls of its own', async () => {
  const agent = await realAgent('pi', { script: [{ text: 'Done', usage: { inputTokens: 100_000 } }] });
  const cost = { input: 100, output: 1, cacheRead: 1, cacheWrite: 125 };
  amend(agent, 'models.json', ({ providers }) => {
    providers.scripted.models = [{ id: 'main', cost, promptCache: { short: 11 } }];
  });
  const session = await startWith(agent, (pi) =>
    pi.on('cache_warming_decision', ({ action }, { ui }) => ui.notify(action, 'warning')),
  );
  const apart = apartFromTurns(session);
  await runTurn(session);
  await expect.poll(() => apart.some(({ data }) => data.message === 'warm'), { timeout: 10_000 }).toBe(true);
  agent.model.add('Next');
  expect((await runTurn(session, 'Again')).text).toBe('Next');
  expect(agent.model.requests.map(({ body }) => body.max_tokens > 1)).toEqual([true, true]);
  expect(JSON.stringify(apart)).not.toContain('cache_warm');
});
