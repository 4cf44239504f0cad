import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { createRuntime, harnessAdapter } from 'agent-reins';
import { bash, calls, first, heard, outcomeOf, projectIn, write } from './steps.js';

export const TURN_CASES = {
  async 'a turn streams thinking, text and tools, and counts its own tokens'({ start, model }) {
    const usage = { inputTokens: 100, outputTokens: 7, cachedInputTokens: 60 };
    model.add({ thinking: 'Hm.', usage, ...calls(write('a.txt')) }, { text: ['Do', 'ne.'] }, 'Again.');
    const session = await start({ permissions: 'allow-all' }, { permissionMode: 'allow-all' });
    const turn = await session.send('Go');
    const events = await Array.fromAsync(turn.events());
    const dataOf = (type) => events.filter((event) => event.type === type).map(({ data }) => data);
    const textOf = (type) => dataOf(type).reduce((all, { text }) => all + text, '');
    assert.deepEqual([textOf('thinking.delta'), textOf('message.delta')], ['Hm.', 'Done.']);
    assert.deepEqual(
      dataOf('tool.started').map(({ action }) => action),
      [{ type: 'edit', paths: ['a.txt'] }],
    );
    assert.deepEqual(
      dataOf('tool.completed').map(({ output, isError }) => [output, isError]),
      [['Wrote a.txt', false]],
    );
    assert.deepEqual(dataOf('file.changed'), [{ path: 'a.txt', change: 'created' }]);
    assert.deepEqual(dataOf('provider.event'), []);
    assert.partialDeepStrictEqual(await turn.outcome(), {
      status: 'completed',
      text: 'Done.',
      usage: { inputTokens: 110, outputTokens: 12, cachedInputTokens: 60 },
    });
    assert.deepEqual((await outcomeOf(session, 'More')).usage, {
      inputTokens: 10,
      outputTokens: 5,
      cachedInputTokens: 0,
    });
  },

  async 'a cancelled turn keeps the tokens of the steps that its harness has counted'({ agent, model }) {
    // Pi counts no step, so its stream is given the counts that another harness would report.
    const counting = agent({ permissionMode: 'allow-all' });
    Object.defineProperty(counting, 'harnessId', { value: 'counting' });
    const stream = counting.stream.bind(counting);
    const counted = (part) =>
      part.type === 'finish-step' ? { ...part, usage: { inputTokens: 100, outputTokens: 7 } } : part;
    counting.stream = async (options) => ({
      fullStream: Readable.from((await stream(options)).fullStream).map(counted),
    });
    const runtime = await createRuntime({ adapters: [harnessAdapter(counting)] });
    try {
      model.add(calls(write('a.txt')), calls(write('b.txt')), { text: 'Thinking it ov', end: 'hang' });
      const turn = await (await runtime.startSession({ agent: 'harness:counting', permissions: 'allow-all' })).send(
        'Go',
      );
      await first(turn, 'message.delta');
      await turn.cancel();
      assert.partialDeepStrictEqual((await turn.outcome()).usage, { inputTokens: 200, outputTokens: 14 });
    } finally {
      await runtime.close();
    }
  },

  async 'a cancel stops a stream, and a turn that waits for approval'({ start, model, root }) {
    const session = await start();
    model.add({ text: 'Thinking it ov', end: 'hang' }, calls(bash('touch ran'), write('ran')));
    for (const type of ['message.delta', 'request.created']) {
      const turn = await session.send('Go');
      await first(turn, type);
      await turn.cancel();
      assert.equal((await turn.outcome()).status, 'cancelled');
    }
    model.add('Still here.');
    assert.equal((await outcomeOf(session, 'Hello?')).text, 'Still here.');
    assert.equal(existsSync(join(projectIn(root), 'ran')), false);
  },

  async 'a steer follows within the same turn'({ start, model }) {
    const rest = Promise.withResolvers();
    model.add({ text: ['One', rest.promise] }, 'Two');
    const turn = await (await start()).send('Count');
    await first(turn, 'message.delta');
    await turn.steer('Go on');
    rest.resolve();
    assert.equal((await turn.outcome()).text, 'Two');
    assert.match(heard(model).at(-1), /Go on/);
  },

  async "a model's refusal fails the turn and not the session"({ start, model }) {
    model.add({ error: { kind: 'auth' } }, { stop: 'refusal' }, { error: { kind: 'spend_cap' } }, 'Better.');
    const session = await start();
    for (const code of ['auth', 'refused', 'usage_limit'])
      assert.partialDeepStrictEqual((await outcomeOf(session, 'Go')).error.toJSON(), { code, retryable: false });
    assert.equal((await outcomeOf(session, 'Go')).text, 'Better.');
  },

  async 'an answer that is cut off fails the turn, and keeps its text'({ start, model, sdk }) {
    for (const settings of [{}, { sandbox: sdk.createJustBashSandbox() }]) {
      model.add({ text: 'It begi', stop: 'output_limit' }, 'Whole.');
      const session = await start({}, settings);
      const { status, error, text } = await outcomeOf(session, 'Go');
      assert.deepEqual([status, error?.code, text], ['failed', 'agent_limit', 'It begi']);
      assert.equal((await outcomeOf(session, 'Again')).status, 'completed');
    }
  },

  async 'a turn that fails or is cancelled counts its own tokens, and the next does not'({ start, model }) {
    const step = { usage: { inputTokens: 100, outputTokens: 7, cachedInputTokens: 60 }, ...calls(write('a.txt')) };
    model.add(step, { error: { kind: 'auth' } }, step, { text: 'Thinking it ov', end: 'hang' }, 'Done.');
    const session = await start({ permissions: 'allow-edits' });
    assert.partialDeepStrictEqual(await outcomeOf(session, 'Go'), { status: 'failed', usage: step.usage });
    const turn = await session.send('Go');
    await first(turn, 'message.delta');
    await turn.cancel();
    // The call that was cut short had reported its input.
    assert.equal((await turn.outcome()).usage.inputTokens, 110);
    assert.partialDeepStrictEqual((await outcomeOf(session, 'Go')).usage, { inputTokens: 10, outputTokens: 5 });
  },

  async 'each call of a step has its result, though another waits for approval'({ start, model }) {
    const read = (file_path) => ({ name: 'read', input: { file_path } });
    model.add(calls(write('a.txt', 'quince')), calls(read('a.txt'), read('missing'), bash('echo plum')), 'Done.');
    const session = await start({ onRequest: () => ({ type: 'approve' }) });
    const events = await Array.fromAsync((await session.send('Go')).events());
    const results = events.filter(({ type }) => type === 'tool.completed').map(({ data }) => data);
    assert.deepEqual(
      results.map(({ output }) => output).sort(),
      model.requests
        .slice(1)
        .flatMap(({ toolResults }) => toolResults.map(({ text }) => text))
        .sort(),
    );
    assert.deepEqual(
      results.map(({ output, isError }) => /missing/.test(output) === isError),
      [true, true, true, true],
    );
  },

  async "the credentials in the host's variables and in the agent's headers are redacted"({ start, model }) {
    process.env.MADE_UP_API_KEY = 'made-up-variable';
    model.add('made-up-variable, made-up-header, some-team');
    const headers = { 'x-gateway-token': 'Bearer made-up-header', 'x-team': 'some-team' };
    const session = await start({}, { headers }).finally(() => delete process.env.MADE_UP_API_KEY);
    assert.equal((await outcomeOf(session, 'Go')).text, '[redacted], [redacted], some-team');
  },

  async 'the credentials in "secrets" are redacted, and the adapter does not show them'({ agent, model }) {
    const adapter = harnessAdapter(agent(), { secrets: ['made-up-key'] });
    assert.doesNotMatch(inspect(adapter), /made-up-key/);
    const runtime = await createRuntime({ adapters: [adapter] });
    model.add('It is made-up-key');
    const { text } = await runtime.run('Go', { agent: 'harness:pi' }).finally(() => runtime.close());
    assert.equal(text, 'It is [redacted]');
    assert.throws(() => harnessAdapter(agent(), { secrets: 'made-up-key' }), /list of strings/);
  },

  async 'a tool that nobody can answer gives the model an error'({ start, model, sdk }) {
    model.add(calls({ name: 'pick', input: {} }), 'Never mind.');
    const session = await start({ permissions: 'allow-all' }, { tools: { pick: { inputSchema: sdk.z.object({}) } } });
    assert.equal((await outcomeOf(session, 'Go')).text, 'Never mind.');
    assert.match(model.requests[1].toolResults[0].text, /Nobody is here/);
  },

  async 'an option that cannot be honoured is refused by name'({ open, model, root }) {
    const runtime = await open();
    const options = {
      ...{
        cwd: root,
        workspace: { type: 'worktree' },
        executor: { type: 'sandbox' },
        seed: { a: '' },
        copyLogin: true,
      },
      ...{ env: { A: '1' }, inheritEnv: false, auth: { apiKey: 'key' }, model: 'other', executable: 'pi' },
      ...{ trustWorkspace: true, systemPrompt: 'Be brief.', mcpServers: { a: { command: 'a' } }, background: true },
    };
    for (const [name, value] of Object.entries(options)) {
      const refusal = { code: 'unsupported', message: new RegExp(`"${name}"`) };
      await assert.rejects(runtime.startSession({ agent: 'boxed', [name]: value }), refusal);
    }
    await assert.rejects(runtime.agents.save({ name: 'mine', kind: 'boxed', model: 'other' }), /"model"/);
    model.add('Hello.');
    const { sessionId } = await runtime.run('Hi', { agent: 'boxed' });
    await assert.rejects(runtime.openSession(sessionId, { model: 'other' }), /"model"/);
  },

  async 'the factory names its kind, and refuses what could never run'({ agent }) {
    assert.equal(harnessAdapter(agent()).kind, 'harness:pi');
    assert.throws(() => harnessAdapter({}), /needs a HarnessAgent/);
    assert.throws(() => harnessAdapter(agent({ sandbox: undefined })), /"sandbox"/);
    assert.throws(() => harnessAdapter(agent({ stopWhen: () => true })), /"stopWhen"/);
    assert.throws(() => harnessAdapter(agent(), { model: 'other' }), /"model"/);
  },
};
