import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { breachesOf } from './guarantees.js';
import { play } from './play.js';
import { newSetting } from './setting.js';

const SCENARIO = { opening: 'asking', limits: {}, storeFailure: 'degrade', onRequest: 'approve', steps: [] };

const journalOf = ({ journals }) => [...journals.values()][0];
const first = (record, type) => journalOf(record).find((event) => event.type === type);
const placeOf = (record, type) => journalOf(record).indexOf(first(record, type));
const drop = (type) => (record) => journalOf(record).splice(placeOf(record, type), 1);
const repeat = (type) => (record) => journalOf(record).splice(placeOf(record, type), 0, first(record, type));
const bug = new ReinsError('protocol', 'Reins failed, which is a bug to report');

test.each([
  ['never settled', ({ world, hung }) => hung.add(world.calls[0])],
  ['was unhandled', ({ unhandled }) => unhandled.push(bug)],
  ['failed with', ({ world }) => Object.assign(world.calls[0], { state: 'rejected', error: bug })],
  ['has the error', (record) => Object.assign(first(record, 'turn.completed').data, { error: bug })],
  ['turn.completed turn.completed]', repeat('turn.completed')],
  ['has no stored end', drop('turn.completed')],
  ['is stored as failed', (record) => Object.assign(first(record, 'turn.completed').data, { status: 'failed' })],
  ['a request has []', drop('request.resolved')],
  ['a request has [request.resolved request.resolved]', repeat('request.resolved')],
  ['2 replies', ({ world }) => world.agent.asks[0].replies++],
  ['twice', ({ world }) => world.agent.inputs.push(world.agent.inputs[0])],
  ['seq does not rise', repeat('turn.started')],
  ['the live turn.started', drop('turn.started')],
  ['a reader got', ({ world }) => world.readers[0].events.value.shift()],
  ['no terminal event', ({ world }) => world.turns[0].events.value.pop()],
  ['left an agent open', ({ world }) => Object.assign(world.calls[0], { leftOpen: true })],
  ['two agents at once', ({ world }) => Object.assign(world.agent.launches[0], { hasRival: true })],
])('a record that is falsified shows the breach "%s"', async (breach, falsify) => {
  const record = await play(SCENARIO, await newSetting());
  expect(breachesOf(record)).toEqual([]);
  falsify(record);
  expect(breachesOf(record)).toContainEqual(expect.stringContaining(breach));
});
