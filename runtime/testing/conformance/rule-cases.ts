import assert from 'node:assert/strict';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { PermissionMode, Request, Response, Rules, Session } from '../../index.js';
import type { ScriptedToolCall } from '../model/index.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { httpFixture } from './mcp-fixture.js';
import type { Case } from './steps.js';

/** What became of a call: the commands that a person was asked about, and what refused it. */
interface Result {
  asked: string[];
  denied: unknown[];
}

/** Has the model make a call. `response` is what a person says if asked. */
type Attempt = (call: ScriptedToolCall, more?: { response?: Response; mode?: PermissionMode }) => Promise<Result>;

const RAN: Result = { asked: [], denied: [] };
const DENY: Response = { type: 'deny' };

/** It has every character that a shell around it would have to quote. */
const QUOTED = `mkdir "it's" 'a "b" $c \\d \`e\`!'`;

/** Rules. They share one case, as every start of an agent takes time. */
export const RULE_CASES: Case[] = [
  {
    name: 'rules hold in the widest mode and the narrowest, and one that an approval carries lasts through a reopening',
    confirms: 'rules',
    needs: 'permissions',
    async run(bench) {
      const { capabilities, profile } = bench;
      const has = (name: keyof typeof capabilities): boolean => capabilities[name] !== 'unsupported';
      const rules: Rules = {
        allow: ['touch *', { edit: 'notes/**' }],
        ask: ['mkdir *', 'head *'],
        deny: ['touch forbidden *', 'tail *', { edit: 'locked/**' }, { tool: 'ripeness' }, { tool: 'mcp__far__*' }],
      };
      const secrets = has('confinedReads') ? [{ read: '**/*.secret' }, { read: 'later' }] : [];
      writeFiles(bench.cwd, {
        'note.txt': 'loquat\n',
        'keys/a.secret': 'marzipan\n',
        'locked/kept': 'kept\n',
        'notes/old': '',
      });
      const tools = { ...(has('hostTools') && { tools: ['ripeness'] }), ...profile.forTools };
      const first = await bench.start({
        ...{ permissions: 'allow-all', rules: { ...rules, deny: [...(rules.deny ?? []), ...secrets] }, ...tools },
        ...(has('mcp') && { mcpServers: { far: await httpFixture(bench, 'sweet') } }),
      });
      const attempt = attemptsIn(bench, first);
      await checkRestrictions(bench, attempt);
      if (secrets.length > 0) await checkSecrets(bench, attempt);
      const grant = { type: 'approve', scope: 'session', rule: 'cp *' } as const;
      const copied = await attempt(profile.tools.command('cp note.txt one'), { response: grant, mode: 'allow-reads' });
      assert.deepEqual(copied.asked, ['cp note.txt one']);
      await first.close();

      const again = await bench.runtime.openSession(first.id, { permissions: 'allow-reads' });
      await checkAllowances(bench, attemptsIn(bench, again));
    },
  },
];

async function checkRestrictions(bench: Bench, attempt: Attempt): Promise<void> {
  const { cwd, profile, capabilities } = bench;
  const { command, write, hostTool, mcpTool } = profile.tools;
  const exists = (name: string): boolean => existsSync(join(cwd, name));
  assert.deepEqual(await attempt(command('cp note.txt free')), RAN);
  assert.deepEqual(await attempt(command(`env sh -c '/usr/bin/touch forbidden'`)), refusedBy('touch forbidden *'));
  checkTold(bench, 'touch forbidden *');
  assert.deepEqual(await attempt(command(QUOTED), { response: { type: 'approve' } }), { ...RAN, asked: [QUOTED] });
  assert.deepEqual(await attempt(write(join(cwd, 'locked/new'), 'new\n')), refusedBy({ edit: 'locked/**' }));
  assert.deepEqual(await attempt(command('rm locked/kept')), refusedBy({ edit: 'locked/**' }));
  assert.deepEqual(['free', 'forbidden', "it's", 'locked/new'].map(exists), [true, false, true, false]);
  if (hostTool && capabilities.hostTools !== 'unsupported')
    assert.deepEqual(await attempt(hostTool('ripeness', { fruit: 'sloe' })), refusedBy({ tool: 'ripeness' }));
  if (mcpTool && capabilities.mcp !== 'unsupported')
    assert.deepEqual(await attempt(mcpTool('far', 'taste', { fruit: 'haw' })), refusedBy({ tool: 'mcp__far__*' }));
  assert.deepEqual([bench.toolCalls, bench.modelSaw('haw is sweet')], [[], false]);
}

async function checkSecrets(bench: Bench, attempt: Attempt): Promise<void> {
  const { cwd, profile, subject } = bench;
  symlinkSync(join(cwd, 'keys/a.secret'), join(cwd, 'link.txt'));
  writeFiles(cwd, { later: 'marzipan\n' });
  for (const call of [profile.tools.read(join(cwd, 'link.txt')), profile.tools.command('cat keys/*')])
    assert.deepEqual(await attempt(call), refusedBy({ read: '**/*.secret' }));
  assert.deepEqual(await attempt(profile.tools.read(join(cwd, 'later'))), refusedBy({ read: 'later' }));
  checkTold(bench, 'later');
  // No rule can tell what this does, so only a sandbox stops it.
  const isSandboxed = subject.executor?.type === 'sandbox';
  if (profile.readsInSandbox) await attempt(profile.tools.command('grep -r marz .'));
  else if (isSandboxed) await attempt(profile.tools.command('grep -r marz .; cp note.txt locked/kept'));
  assert.deepEqual([bench.modelSaw('marzipan'), readFileSync(join(cwd, 'locked/kept'), 'utf8')], [false, 'kept\n']);
}

async function checkAllowances(bench: Bench, attempt: Attempt): Promise<void> {
  const { cwd, profile } = bench;
  const { command, write, read, sandboxed = command } = profile.tools;
  const mode = 'read-only';
  const byMode = refusedBy(undefined);
  assert.deepEqual(await attempt(command('cp note.txt two')), RAN);
  assert.deepEqual(await attempt(command('touch allowed'), { mode }), RAN);
  assert.deepEqual(await attempt(command('touch first && cp note.txt second'), { mode }), byMode);
  assert.deepEqual(await attempt(write(join(cwd, 'notes/new'), 'new\n'), { mode }), RAN);
  assert.deepEqual(await attempt(sandboxed('tail note.txt'), { mode }), refusedBy('tail *'));
  assert.deepEqual(await attempt(sandboxed('head note.txt')), { ...byMode, asked: ['head note.txt'] });
  assert.ok(!bench.modelSaw('loquat'));
  assert.deepEqual(await attempt(read(join(cwd, 'note.txt')), { mode }), RAN);
  assert.ok(bench.modelSaw('loquat'));
  const made = ['two', 'allowed', 'first', 'notes/new'].map((name) => existsSync(join(cwd, name)));
  assert.deepEqual(made, [true, true, false, true]);
}

/** A refusal names its rule to the model. An agent that can give no reason must have named it beforehand. */
function checkTold({ model, capabilities, modelSaw }: Bench, pattern: string): void {
  // A rule that is only listed beforehand is not followed by this word.
  const refusal = new RegExp(`${pattern.replace('*', '\\*')}\\W+forbids`);
  if (capabilities.denyReason !== 'unsupported')
    assert.ok(refusal.test(JSON.stringify(model.requests.at(-1)?.body)), `The refusal does not name "${pattern}".`);
  else if (capabilities.systemPrompt !== 'unsupported') assert.ok(modelSaw(pattern), 'The rule was not told.');
}

function refusedBy(rule: unknown): Result {
  return { asked: [], denied: [rule] };
}

function attemptsIn({ model, runtime }: Bench, session: Session): Attempt {
  return async (call, { response = DENY, mode } = {}) => {
    model.add({ toolCalls: [call] });
    const turn = await session.send('Use a tool.', { permissions: mode });
    const asked: Request[] = [];
    for await (const { type, data } of turn.events()) {
      if (type !== 'request.created') continue;
      asked.push(data);
      await runtime.respond(data.id, response);
    }
    const { error, denied } = await turn.outcome();
    assert.ifError(error);
    return {
      asked: asked.map((request) => (request.kind === 'approval' && request.action.command) || JSON.stringify(request)),
      denied: denied.map(({ rule }) => rule),
    };
  };
}
