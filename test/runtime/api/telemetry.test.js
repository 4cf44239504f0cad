import { inspect } from 'node:util';
import { context, metrics, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ReinsError } from 'agent-reins';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkout } from '../../setup/checkout.js';
import { collectGarbage } from '../../support/collect-garbage.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

const IDLE_MS = 600_000;
const USAGE = { emit: { type: 'usage', data: { inputTokens: 100, outputTokens: 7, cachedInputTokens: 60 } } };
const started = (toolCallId, name, more) => ({ emit: { type: 'tool.started', data: { toolCallId, name, ...more } } });
const ended = (toolCallId, isError) => ({
  emit: { type: 'tool.completed', data: { toolCallId, name: 'any', output: '', isError } },
});
const under = (name, work) =>
  trace.getTracer('caller').startActiveSpan(name, (span) => work().finally(() => span.end()));
const outcomeOf = async (session, ...args) => (await session.send(...args)).outcome();

/** A scripted runtime, and an SDK that is registered after it was made. */
async function observed(script, { processors = [], ...options } = {}) {
  const rig = await scripted(script, { telemetry: true, ...options });
  const exporter = new InMemorySpanExporter();
  const measures = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
  const meters = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: measures })] });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), ...processors] }),
  );
  metrics.setGlobalMeterProvider(meters);
  onTestFinished(async () => {
    await meters.shutdown();
    for (const api of [context, trace, metrics]) api.disable();
  });
  const spans = (prefix = '') => exporter.getFinishedSpans().filter(({ name }) => name.startsWith(prefix));
  const parentOf = (span) => spans().find((one) => one.spanContext().spanId === span.parentSpanContext?.spanId)?.name;
  async function points() {
    await meters.forceFlush();
    const all = measures.getMetrics().at(-1).scopeMetrics[0].metrics;
    return Object.fromEntries(all.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints]));
  }
  return { ...rig, exporter, spans, parentOf, points };
}

test('the durations of a turn and a tool leave out the time that the computer slept', async () => {
  const slow = gate();
  const { start, clock, points } = await observed([[started('1', 'Bash'), slow.step, ended('1', false), 'Done.']]);
  const turn = await (await start()).send('Go');
  await clock.advance(2_000);
  clock.suspend(2_700_000);
  slow.open();
  await turn.outcome();
  const all = await points();
  expect(['invoke_agent', 'execute_tool'].map((name) => all[`gen_ai.${name}.duration`][0].value.sum)).toEqual([2, 2]);
});

test('a turn and its tools give spans and metrics by the GenAI conventions', async () => {
  const slow = gate();
  const steps = [
    started('1', 'Task'),
    started('2', 'Bash', { parentToolCallId: '1' }),
    slow.step,
    ended('2', true),
    ended('1', false),
  ];
  const { start, clock, spans, parentOf, points } = await observed([[...steps, USAGE, 'Done.']]);
  const session = await start({ id: 's', model: 'usual' });
  const turn = await session.send('Go', { id: 't', model: 'special' });
  await clock.advance(2_000);
  slow.open();
  await turn.outcome();

  expect(spans().map((span) => [span.name, parentOf(span), span.duration, span.attributes['error.type']])).toEqual([
    ['execute_tool Bash', 'execute_tool Task', [2, 0], 'tool_error'],
    ['execute_tool Task', 'invoke_agent scripted', [2, 0], undefined],
    ['invoke_agent scripted', undefined, [2, 0], undefined],
  ]);
  const labels = {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': 'scripted',
    'gen_ai.provider.name': 'scripted',
    'gen_ai.request.model': 'special',
  };
  expect(spans('invoke')[0].attributes).toEqual({
    ...labels,
    'gen_ai.conversation.id': 's',
    'gen_ai.usage.input_tokens': 100,
    'gen_ai.usage.output_tokens': 7,
    'gen_ai.usage.cache_read.input_tokens': 60,
    'reins.turn.id': 't',
    'reins.turn.status': 'completed',
  });
  const measured = await points();
  const sums = (name) => measured[name].map(({ attributes, value }) => [attributes, value.sum]);
  expect(sums('gen_ai.invoke_agent.duration')).toEqual([[{ ...labels, 'reins.turn.status': 'completed' }, 2]]);
  expect(sums('gen_ai.client.token.usage')).toEqual([
    [{ ...labels, 'gen_ai.token.type': 'input' }, 100],
    [{ ...labels, 'gen_ai.token.type': 'output' }, 7],
  ]);
  expect(sums('gen_ai.execute_tool.duration').map(([{ 'gen_ai.tool.name': name }, sum]) => [name, sum])).toEqual([
    ['Bash', 2],
    ['Task', 2],
  ]);
});

test.each([':memory:', false])("each turn is a child of its own sender's span (store: %s)", async (store) => {
  const { start, run, spans, parentOf } = await observed(() => 'Done.', { store });
  const session = await under('opener', start);
  const send = (id) => outcomeOf(session, 'Go', { id, whenBusy: 'queue' });
  await Promise.all([under('a', () => send('a')), under('b', () => send('b')), send('none')]);
  await session.close();
  await under('runner', () => run('Go'));
  expect(spans('invoke').map(parentOf)).toEqual(['a', 'b', undefined, 'runner']);
  expect(spans('session').map(parentOf)).toEqual(['opener', 'runner']);
});

test('a failure is marked by its code, a cancel is no error, and open tools end with their turn', async () => {
  const { start, spans, clock } = await observed([
    { fail: 'rate_limit' },
    [started('1', 'Bash'), { hang: true }],
    { crash: true },
  ]);
  const session = await start();
  await outcomeOf(session, 'Fail');
  const turn = await session.send('Hang');
  await clock.advance(1);
  await turn.cancel();
  await turn.outcome();
  await outcomeOf(session, 'Crash');
  await session.close();
  expect(spans().map(({ name, status, attributes }) => [name, status.code, attributes['error.type']])).toEqual([
    ['invoke_agent scripted', SpanStatusCode.ERROR, 'rate_limit'],
    ['execute_tool Bash', SpanStatusCode.ERROR, 'unfinished'],
    ['invoke_agent scripted', SpanStatusCode.UNSET, undefined],
    ['invoke_agent scripted', SpanStatusCode.ERROR, 'crashed'],
    ['session scripted', SpanStatusCode.ERROR, 'crashed'],
  ]);
});

test('no prompt, output, tool input, error text or secret is reported', async () => {
  const { start, spans, points } = await observed([
    [
      { tool: 'PRIVATE', action: { type: 'command', command: 'PRIVATE' }, input: 'PRIVATE', output: 'PRIVATE' },
      { tool: 'PRIVATE.txt' },
      { emit: { type: 'retry', data: { attempt: 1, reason: 'PRIVATE' } } },
      ...['PRIVATE', USAGE, { fail: new ReinsError('agent_error', 'PRIVATE') }],
    ],
  ]);
  const onRequest = ({ action }) => (action.command ? { type: 'approve' } : { type: 'deny', reason: 'PRIVATE' });
  const session = await start({
    onRequest,
    auth: { apiKey: 'PRIVATE-key' },
    systemPrompt: 'PRIVATE',
    metadata: { a: 'PRIVATE' },
  });
  await outcomeOf(session, 'PRIVATE');
  await session.close();
  const reported = spans().map(({ name, attributes, events, status }) => ({ name, attributes, events, status }));
  expect(reported.map(({ name }) => name)).toEqual([
    'execute_tool command',
    'execute_tool tool',
    'invoke_agent scripted',
    'session scripted',
  ]);
  expect(reported[2].events.map(({ name }) => name)).toContain('reins.request.resolved');
  expect(inspect([reported, await points()], { depth: null })).not.toContain('PRIVATE');
});

test('a session has a span for each time awake, and holds none while it sleeps', async () => {
  const held = [];
  const watcher = { onStart: (span) => held.push(new WeakRef(span)), onEnd() {} };
  const { start, clock, spans, points, exporter } = await observed(() => [MAKE, 'Done.'], { processors: [watcher] });
  const awake = async () => (await points())['reins.sessions.awake'][0].value;
  const session = await start({ permissions: 'allow-all' });
  for (const resumed of [false, true]) {
    await outcomeOf(session, 'Go');
    expect(await awake()).toBe(1);
    await clock.advance(IDLE_MS);
    expect(await awake()).toBe(0);
    expect(spans('session').at(-1).attributes).toMatchObject({
      'reins.session.resumed': resumed,
      'reins.session.end': 'asleep',
    });
  }
  exporter.reset();
  await clock.advance(1);
  await collectGarbage();
  expect(held.map((span) => span.deref()?.name)).toEqual(Array(6).fill(undefined));
});

test('a turn that is left queued when the runtime closes has its span ended', async () => {
  const { start, runtime, clock, spans } = await observed([{ hang: true }]);
  const session = await start();
  await session.send('First');
  await session.send('Second', { whenBusy: 'queue' });
  await clock.advance(1);
  await runtime.close();
  expect(spans('invoke')).toHaveLength(2);
});

test('a span processor that throws does not disturb a turn', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const onEnd = () => {
    throw new Error('Broken');
  };
  const { run } = await observed(['Done.'], { processors: [{ onStart() {}, onEnd }] });
  expect((await run('Go')).text).toBe('Done.');
  expect(warn.mock.calls[0][0]).toContain('Broken');
});

test('OpenTelemetry is loaded only when asked for, and needs no SDK', async () => {
  const program = `
    import { createRequire } from 'node:module';
    import { createRuntime } from 'agent-reins';
    const { cache } = createRequire(process.cwd() + '/');
    const open = async () => ({ prompt: async (turn) => turn.end({ status: 'completed' }) });
    for (const telemetry of [undefined, true]) {
      const adapters = [{ kind: 'quiet', capabilities: { permissions: 'native' }, open }];
      const runtime = await createRuntime({ store: false, telemetry, adapters });
      await runtime.run('Go', { agent: 'quiet' });
      await runtime.close();
      console.log(Object.keys(cache).some((path) => path.includes('@opentelemetry')));
    }`;
  const { stdout, stderr } = await execa(process.execPath, ['--input-type=module', '--eval', program], {
    cwd: checkout,
  });
  expect([stdout, stderr]).toEqual(['false\ntrue', '']);
});
