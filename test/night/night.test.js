import { join } from 'node:path';
import { createRuntime, isTerminal } from 'agent-reins';
import { execaNode } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { collect, scratch } from '../support/puppet.js';
import { BUDGET, COMMANDS, HOUR, PROCESSES, STEP_TOKENS, TASKS } from './plan.js';

const SEED = process.env.NIGHT_SEED ?? '1';
const ofType = (events, type) => events.filter((event) => event.type === type);

/** Each command that ran, with the response to its request if it had one. */
function commandsRun(events) {
  const requests = new Map(ofType(events, 'request.created').map(({ data }) => [data.toolCallId, data.id]));
  const responses = new Map(ofType(events, 'request.resolved').map(({ data }) => [data.id, data.response.type]));
  const commands = new Map(ofType(events, 'tool.started').map(({ data }) => [data.toolCallId, data.action.command]));
  const late = new Map(ofType(events, 'turn.queued').map(({ turnId, data }) => [turnId, data.continues]));
  const responseTo = (turnId, toolCallId) =>
    late.get(turnId)?.request.action.command === commands.get(toolCallId)
      ? late.get(turnId).response.type
      : responses.get(requests.get(toolCallId));
  return ofType(events, 'tool.completed')
    .filter(({ data }) => !data.isError)
    .map(({ turnId, data: { toolCallId } }) => [commands.get(toolCallId), responseTo(turnId, toolCallId)]);
}

/** The tokens of all the model steps that were reported before a time. Each report has its turn's total so far. */
function spentBefore(events, time) {
  const reports = ofType(events, 'usage').filter(({ at }) => at < time);
  const byTurn = new Map(reports.map(({ sessionId, turnId, data }) => [`${sessionId} ${turnId}`, data.outputTokens]));
  return [...byTurn.values()].reduce((sum, tokens) => sum + tokens, 0);
}

test('a night of 50 tasks, with two usage limits and a kill, breaks no rule or budget and loses no task', async () => {
  const [store, cwd] = [join(scratch(), 'agents.db'), scratch()];
  const live = (life) =>
    execaNode(join(import.meta.dirname, 'host.js'), [store, cwd, SEED, life], { reject: false, timeout: 100_000 });
  expect(await live('1')).toMatchObject({ signal: 'SIGKILL' });
  const { stdout, stderr } = await live('2');
  expect(JSON.parse(stdout || 'null'), stderr).toEqual(TASKS.map(() => 'Done.'));

  const runtime = await createRuntime({ store });
  onTestFinished(() => runtime.close());
  const journals = await Promise.all(
    TASKS.map(async (task) => collect((await runtime.viewSession(`run-task-${task}`)).events())),
  );
  const events = journals.flat();

  // Each task was sent once and completed once, and every turn and request has ended.
  for (const [index, journal] of journals.entries()) {
    const sent = ofType(journal, 'turn.queued');
    expect(sent.filter(({ data }) => data.prompt === `Task ${index + 1}`)).toHaveLength(1);
    expect([journal.filter(isTerminal).length, ofType(journal, 'turn.completed').length]).toEqual([sent.length, 1]);
  }
  expect(await runtime.listRequests()).toEqual([]);
  expect(ofType(events, 'session.closed').some(({ data }) => data.reason === 'host_died')).toBe(true);

  const ran = new Set(commandsRun(events).map(String));
  const permitted = [
    ...COMMANDS.rule.map((command) => [command, undefined]),
    ...[...COMMANDS.program, ...COMMANDS.person].map((command) => [command, 'approve']),
  ];
  expect(ran).toEqual(new Set(permitted.map(String)));
  const tried = ofType(events, 'tool.started').map(({ data }) => data.action.command);
  expect(tried).toEqual(expect.arrayContaining(COMMANDS.nobody));

  // Until a person raised the budget, it was overshot by at most one step for each running turn.
  const raises = new Set(ofType(events, 'request.created').flatMap(({ data }) => (data.budget ? data.id : [])));
  const answers = [
    ...ofType(events, 'request.resolved').filter(({ data }) => raises.has(data.id)),
    ...ofType(events, 'turn.queued').filter(({ data }) => raises.has(data.continues?.request.id)),
  ];
  const spent = spentBefore(events, Math.min(...answers.map(({ at }) => at)));
  expect(answers).not.toEqual([]);
  expect(spent).toBeGreaterThanOrEqual(BUDGET.tokens);
  expect(spent).toBeLessThanOrEqual(BUDGET.tokens + PROCESSES * STEP_TOKENS);
  const budget = await runtime.budgets.get(BUDGET.id);
  expect(budget.spent.tokens).toBe(spentBefore(events, Number.POSITIVE_INFINITY));
  expect(budget.spent.tokens).toBeLessThanOrEqual(budget.limit.tokens + PROCESSES * STEP_TOKENS);

  // Few turns met either limit: those that were on their way, and for the second the probes of two hours.
  const waits = ofType(events, 'turn.postponed');
  const prompted = [...ofType(events, 'turn.started'), ...ofType(events, 'turn.resumed')];
  for (const [hasResetTime, probes] of [
    [true, 0],
    [false, 8],
  ]) {
    const own = waits.filter(({ data }) => (data.resetsAt !== undefined) === hasResetTime);
    const from = Math.min(...own.map(({ at }) => at));
    const meanwhile = prompted.filter(({ at }) => at > from && at < from + 1.9 * HOUR);
    expect(own.length).toBeGreaterThan(1);
    expect(meanwhile.length).toBeLessThanOrEqual(PROCESSES + probes);
  }
}, 200_000);
