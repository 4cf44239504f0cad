import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { scratch } from '../support/puppet.js';
import { realAgent, runTurn } from '../support/real-agent.js';
import { SANDBOX } from './conformance.js';
import { shellAgent } from './shell-agent.js';
import { shells } from './support.js';

/** Has a file appear while a person decides on a command that reads it without naming it. */
async function appearing(kind, folderOf, options) {
  const agent = await realAgent(kind);
  const folder = folderOf(agent);
  const path = join(folder, 'late');
  const search = { toolCalls: [agentProfile(kind).tools.command(`grep -rs marz '${folder}'; echo $((6 * 7))-ran`)] };
  agent.model.add(search, 'Waiting.', search, 'Done.');
  let asked = 0;
  const onRequest = () => {
    if (asked++ === 0) writeFileSync(path, 'marzipan');
    return { type: 'approve' };
  };
  const session = await agent.start({ ...options, onRequest, rules: { deny: [{ read: path }] } });
  const { text, error, denied } = await runTurn(session, 'Find the sweets.');
  expect([error, text, denied]).toEqual([undefined, 'Done.', []]);
  const last = JSON.stringify(agent.model.requests.at(-1).body);
  expect(['Find the sweets', '42-ran', 'marzipan'].map((word) => last.includes(word))).toEqual([true, true, false]);
}

test('a path that appears in a turn is hidden from its next command, and the turn goes on', () =>
  appearing('claude', ({ cwd }) => cwd, { executor: SANDBOX }));

test("so it is in Codex's own sandbox, outside the workspace", () => appearing('codex', ({ outside }) => outside));

/** An agent that asks to run a command in each turn, and ends that turn with the reply. */
async function asking(capabilities) {
  const [cwd, launches] = [scratch(), []];
  const work = (turn) =>
    turn.ask({ kind: 'approval', tool: 'sh', action: { type: 'command', command: 'ls' } }, async ({ type }) => {
      setImmediate(() => turn.end({ status: 'completed', text: `${type} in launch ${launches.length}` }));
    });
  const open = async (_, host) => {
    launches.push(host);
    host.identify({ nativeId: 'one' });
    return { prompt: async (turn) => void work(turn), cancel: async () => {} };
  };
  const adapter = { ...shellAgent, open, capabilities: { ...shellAgent.capabilities, ...capabilities } };
  const { start } = await shells({ cwd, executor: SANDBOX }, { adapters: [adapter] });
  const session = await start({ permissions: 'allow-all', rules: { deny: [{ read: '**/.env' }] } });
  expect(await session.sh('Go')).toBe('approve in launch 1');
  writeFileSync(join(cwd, '.env'), 'made-up');
  work(launches[0].beginTurn());
  for await (const { type, data, turnId } of session.events())
    if (type === 'turn.queued' && data.origin === 'agent') return session.turn(turnId);
}

test('a turn that the agent begins gets a new sandbox too', async () => {
  expect(await (await asking()).text()).toBe('approve in launch 2');
});

test('a turn that cannot move to a new sandbox fails', async () => {
  const { text, error } = await (await asking({ resume: 'unsupported' })).outcome();
  expect([text, error]).toMatchObject(['deny in launch 1', { code: 'unsupported', uncertain: true }]);
});
