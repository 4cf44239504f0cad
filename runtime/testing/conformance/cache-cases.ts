import assert from 'node:assert/strict';
import { join } from 'node:path';
import { z } from 'zod';
import { type Capabilities, createRuntime, type SessionOptions } from '../../index.js';
import type { ModelRequest } from '../model/index.js';
import { scriptedAgent } from '../scripted-agent.js';
import { writeFiles } from '../write-files.js';
import { type Bench, hostTools } from './bench.js';
import { httpFixture, stdioFixture } from './mcp-fixture.js';
import { type Case, complete } from './steps.js';
import { watched } from './subject.js';

/** That of a conversation which is worth caching. */
const usage = { inputTokens: 30_000 };

/** Where the protocols put what comes before the conversation. */
const Head = z.object({
  tools: z.unknown().optional(),
  system: z.unknown().optional(),
  instructions: z.unknown().optional(),
  systemInstruction: z.unknown().optional(),
  text: z.unknown().optional(),
  input: z
    .array(z.object({ tools: z.unknown().optional() }))
    .transform((items) => items.flatMap(({ tools }) => tools ?? []))
    .optional(),
});

/** A model service charges a fraction for the start of a request that it has seen before. */
export const CACHE_CASES: Case[] = [
  {
    name: 'the prompt cache stays warm: each request extends the last, after a typed turn, a wake and a reopening too',
    async run(bench) {
      const { model, capabilities, storage, outside } = bench;
      const runtime = await createRuntime({
        ...storage,
        store: join(outside, 'cache.db'),
        limits: { processes: 1 },
        tools: hostTools([]),
        adapters: [watched(bench.adapter, () => {}), scriptedAgent([])],
      });
      bench.defer(() => runtime.close());
      const session = await runtime.startSession({ ...bench.options, ...(await everything(bench)) });
      bench.fallback = { text: 'Done.', usage };
      await complete(session, 'Hello.');
      if (capabilities.structuredOutput !== 'unsupported') {
        model.add({ text: '{"ripe":true}', usage });
        const { output } = await complete(session, 'Is it ripe?', { output: z.object({ ripe: z.boolean() }) });
        assert.deepEqual(output, { ripe: true });
      }
      await complete(session, 'And in words?');
      if (capabilities.resume !== 'unsupported') {
        // It takes the only place.
        await runtime.startSession({ agent: 'scripted', cwd: outside });
        assert.equal(session.status.state, 'asleep');
        await complete(session, 'Wake up.');
        await session.close();
        await complete(await runtime.openSession(session.id), 'Once more.');
      }
      assertCached(model.requests);
    },
  },
];

/** Whatever adds to the tools or the system prompt, as far as the agent has it. */
async function everything(bench: Bench): Promise<Partial<SessionOptions>> {
  const has = (name: keyof Capabilities): boolean => bench.capabilities[name] !== 'unsupported';
  const skill = (name: string): string[] =>
    writeFiles(join(bench.outside, name), {
      'SKILL.md': `---\nname: ${name}\ndescription: Makes ${name}.\n---\nBoil.\n`,
    });
  return {
    ...bench.profile.forTools,
    ...(has('systemPrompt') && { systemPrompt: 'Mind the fruit.' }),
    ...(has('hostTools') && { tools: ['ripeness', 'pick'] }),
    ...(has('mcp') && { mcpServers: { near: stdioFixture('tart'), far: await httpFixture(bench, 'sweet') } }),
    ...(has('skills') && { skills: ['jelly', 'jam'].flatMap(skill) }),
  };
}

/** Checks that each request has the tools, system prompt and schema of the one before, and only adds to its messages. */
function assertCached(requests: readonly ModelRequest[]): void {
  requests.reduce((before, request, index) => {
    const messages = request.messages.slice(0, before.messages.length);
    assert.equal(
      bytesOf([Head.parse(request.body), messages]),
      bytesOf([Head.parse(before.body), before.messages]),
      `Request ${index + 1} does not begin as the one before did.`,
    );
    return request;
  });
}

/**
 * The marks of where to cache may move, and midnight may pass. On a busy machine, Claude Code does not always get the
 * `$schema` of a stdio server's tool at the same place among its keys.
 */
function bytesOf(value: unknown): string {
  const json = JSON.stringify(value, (name, part) => (/^(cache_control|\$schema)$/.test(name) ? undefined : part), 1);
  return json.replace(/(?<=Today's date( is|:)) [^\\"]*/g, '');
}
