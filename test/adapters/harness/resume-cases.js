import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bash, calls, first, heard, homeIn, inAnotherHost, outcomeOf } from './steps.js';

const IDLE_MS = 600_000;

/** A closed session that has had one turn. */
async function stored({ start, model }) {
  model.add('Noted.');
  const session = await start();
  await outcomeOf(session, 'Remember plum');
  await session.close();
  return session.id;
}

export const RESUME_CASES = {
  async 'a session goes on after sleep, and counts only its new tokens'({ start, model, clock }) {
    model.add('Noted.', 'Plum.');
    const session = await start();
    await outcomeOf(session, 'Remember plum');
    await clock.advance(IDLE_MS);
    await first(session, 'session.asleep');
    assert.equal((await outcomeOf(session, 'Which?')).usage.inputTokens, 10);
    assert.deepEqual(heard(model), ['Remember plum', 'Noted.', 'Which?']);
  },

  async 'another host goes on from sealed state, though an opening had no turn'(bench) {
    const { open, model, root } = bench;
    const id = await stored(bench);
    await (await (await open()).openSession(id)).close();
    for (const name of readdirSync(root).filter((name) => /^store.db(-wal)?$/.test(name)))
      assert.doesNotMatch(readFileSync(join(root, name), 'latin1'), /sessionFileName/);
    await assert.rejects((await open({}, { sealKey: 'another' })).openSession(id), { code: 'seal_key' });
    model.add('Plum.');
    assert.equal(await inAnotherHost({ url: model.url, root, id, prompt: 'Which?' }), null);
    assert.deepEqual(heard(model), ['Remember plum', 'Noted.', 'Which?']);
  },

  async 'a host that was killed after a turn leaves the whole conversation'(bench) {
    const { open, model, root } = bench;
    const id = await stored(bench);
    model.add('Noted too.', 'Both.');
    assert.equal(await inAnotherHost({ url: model.url, root, id, prompt: 'And pear', dies: true }), 'SIGKILL');
    // Another machine has none of Pi's temporary files.
    rmSync(join(tmpdir(), 'ai-sdk-harness'), { recursive: true });
    assert.equal((await outcomeOf(await (await open()).openSession(id), 'Which?')).usage.inputTokens, 10);
    assert.deepEqual(heard(model), ['Remember plum', 'Noted.', 'And pear', 'Noted too.', 'Which?']);
  },

  async 'a host that was killed in a turn leaves resume_failed, not an older conversation'(bench) {
    const { open, model, root } = bench;
    const id = await stored(bench);
    model.add('Noted too.', calls(bash('true')), 'Hello.');
    const plan = { url: model.url, root, id, prompt: 'And pear', unfinished: 'And fig', dies: true };
    assert.equal(await inAnotherHost(plan), 'SIGKILL');
    const runtime = await open();
    await assert.rejects(runtime.openSession(id), { code: 'resume_failed' });
    await outcomeOf(await runtime.openSession(id, { onResumeFailure: 'fresh' }), 'Hi');
    assert.deepEqual(heard(model), ['Hi']);
  },

  async 'a sandbox that has lost the conversation gives resume_failed'(bench) {
    const id = await stored(bench);
    const runtime = await bench.open();
    for (const lost of ['.ai-sdk/harness-pi', '.']) {
      rmSync(join(homeIn(bench.root), lost), { recursive: true });
      await assert.rejects(runtime.openSession(id), { code: 'resume_failed', message: /no longer holds/ });
    }
  },

  async 'a session that is closed while it asks can be continued'({ start, open, model }) {
    model.add(calls(bash('true')));
    const session = await start();
    await first(await session.send('Remember plum'), 'request.created');
    await session.close({ force: true });
    model.add('Plum.');
    assert.equal((await outcomeOf(await (await open()).openSession(session.id), 'Which?')).text, 'Plum.');
    assert.equal(heard(model)[0], 'Remember plum');
  },

  async 'a sandbox that cannot resume is never put to sleep'({ start, model, clock, sdk }) {
    model.add('Noted.', 'Plum.');
    const session = await start({}, { sandbox: sdk.createJustBashSandbox() });
    await outcomeOf(session, 'Remember plum');
    await clock.advance(IDLE_MS + 1);
    await outcomeOf(session, 'Which?');
    assert.deepEqual(heard(model), ['Remember plum', 'Noted.', 'Which?']);
  },
};
