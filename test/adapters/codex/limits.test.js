import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { firstEvent, runTurn } from '../../support/real-agent.js';
import { realCodex, tools } from './support.js';

const RESET = 4_102_444_830;
const window = (percent, limit = 'codex') => ({
  [`x-${limit}-primary-used-percent`]: `${percent}`,
  [`x-${limit}-primary-reset-at`]: `${RESET}`,
});

test("a full window is no refusal, whether credits pay or it is another model's, and a refusal needs no full window", async () => {
  const { start, model } = await realCodex({ login: true });
  const session = await start();
  const credits = { 'x-codex-credits-has-credits': 'true', 'x-codex-credits-unlimited': 'false' };
  const full = { utilization: 1, resetsAt: RESET * 1000 };
  for (const [reply, expected] of [
    [
      { text: 'Paid.', headers: { ...window(100), ...credits } },
      { status: 'warning', overage: true, ...full },
    ],
    [
      { text: 'Fine.', headers: window(100, 'codex-other') },
      { status: 'warning', ...full },
    ],
    [{ error: { kind: 'usage_limit', headers: window(100) } }, { status: 'rejected', ...full }],
    [{ error: { kind: 'usage_limit', headers: window(99) } }, { status: 'rejected' }],
    [{ error: { kind: 'rate_limit' } }, { status: 'rejected' }],
  ]) {
    model.add(reply);
    const { all, error } = await runTurn(session);
    expect([all('rate_limit'), error?.resetsAt]).toEqual([[expected], reply.error && expected.resetsAt]);
  }
});

test("a refusal without headers has the time in its message, in Codex's time zone", async () => {
  let resetsAt;
  const service = createServer((_, response) =>
    response.writeHead(429).end(JSON.stringify({ error: { type: 'usage_limit_reached', resets_at: resetsAt } })),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => service.close());
  await once(service, 'listening');
  const { start, write } = await realCodex();
  const provider = `{ name = "own", base_url = "http://127.0.0.1:${service.address().port}" }`;
  write('home/.codex/config.toml', `model_provider = "own"\nmodel_providers.own = ${provider}\n`);
  const session = await start({ auth: 'inherit', env: { TZ: 'NST3:30' } });
  for (resetsAt of [RESET, Math.floor(Date.now() / 60_000) * 60 + 630]) {
    const { all, error } = await runTurn(session);
    const nextMinute = (resetsAt + 30) * 1000;
    expect([all('rate_limit'), error.resetsAt]).toEqual([[{ status: 'rejected', resetsAt: nextMinute }], nextMinute]);
  }
});

test.each(['cancelled', 'killed', 'cancelled after a resume'])(
  'the step whose approval is pending counts when its turn is %s',
  async (ending) => {
    const { runtime, start, model, spy } = await realCodex();
    const { executable, launch } = spy();
    let session = await start({ executable });
    if (ending === 'cancelled after a resume') {
      await runTurn(session);
      await session.close();
      session = await runtime.openSession(session.id);
    }
    const step = (inputTokens, toolCall) => ({ toolCalls: [toolCall], usage: { inputTokens, outputTokens: 1 } });
    model.add(step(100, tools.read('/etc/passwd')), step(20, tools.command('touch a')));
    const turn = await session.send('Go');
    await firstEvent(turn, 'request.created');
    if (ending === 'killed') process.kill(launch().pid, 'SIGKILL');
    else await turn.cancel();
    expect((await turn.outcome()).usage).toMatchObject({ inputTokens: 120, outputTokens: 2 });
  },
);
