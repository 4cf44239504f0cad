import assert from 'node:assert/strict';
import { isTerminal } from 'agent-reins';
import { TASKS, tasksIn } from './release-model.js';

/** Every agent's turn in the store. One that answers a parked request names no task, and has that of the turn before. */
export async function readJournal(runtime) {
  const turns = [];
  let approvals = 0;
  for (const { id } of await runtime.listSessions()) {
    const view = await runtime.viewSession(id);
    const events = [];
    for await (const event of view.events()) events.push(event);
    approvals += events.filter(({ type }) => type === 'request.created').length;
    for (const { turnId, text, instructions } of (await view.transcript()).filter(({ type }) => type === 'prompt')) {
      const own = events.filter((event) => event.turnId === turnId);
      const [{ task, isQuoted } = { task: turns.at(-1).task, isQuoted: true }] = tasksIn(instructions ?? text);
      assert.equal(own.filter(isTerminal).length, 1, `${turnId} did not end exactly once.`);
      turns.push({ task, isQuoted, at: own[0].at, end: own.find(isTerminal) });
    }
  }
  return { turns, approvals };
}

/** Fails if the journal, or what the model got, shows a prompt twice. */
export function checkPrompts(turns, calls) {
  for (const task of TASKS) {
    const own = turns.filter((turn) => turn.task === task);
    assert.deepEqual(
      own.map(({ isQuoted, end }) => [isQuoted, end.type]),
      own.map((_, index) => [index > 0, index < own.length - 1 ? 'turn.interrupted' : 'turn.completed']),
      `The journal has more for "${task}" than one prompt and the continuations of what was interrupted.`,
    );
    const asked = calls.filter((call) => call.task === task);
    const firsts = asked.filter(({ isFirst }) => isFirst).length;
    assert.ok(firsts === 1 || (firsts === 0 && own.length > 1), `The model got the prompt "${task}" ${firsts} times.`);
    assert.ok(asked.at(-1).at <= own.at(-1).end.at, `The model was asked about "${task}" after that was done.`);
  }
  for (const { prompts } of calls)
    assert.deepEqual(prompts, [...new Set(prompts)], 'A conversation has a prompt twice.');
}
