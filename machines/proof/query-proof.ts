import type { AnyEventObject } from 'xstate';
import { type QueryEnd, queryMachine } from '../charts/query-machine.js';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import { type ChartProof, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has happened to a query. */
export interface QueryLedger {
  hasSlot: boolean;
  end: QueryEnd | null;
}

/** Every way in which a step can end. */
export const QUERY_STEP_ENDS: AnyEventObject[] = [
  ...['acquire', 'ask', 'release'].flatMap((id) => done(id, [undefined])),
  ...failed('ask', [{ code: 'launch_failed', uncertain: false }]),
];

const ENDS: Record<string, QueryEnd> = {
  'ask done': 'answered',
  'ask error': 'failed',
  after: 'timeout',
  abort: 'aborted',
  lost: 'lost',
};
const timeouts = { ...DEFAULT_TIMEOUTS, close: 1 };

/** What holds for a query, whatever its agent and its caller do. */
export const queryProof: ChartProof<QueryLedger> = {
  machine: queryMachine,
  starts: [{ input: { deadlineMs: 1, timeouts }, ledger: { hasSlot: false, end: null } }],
  events: ({ hasSlot }) => [...QUERY_STEP_ENDS, { type: 'abort' }, ...(hasSlot ? [{ type: 'lost' }] : [])],
  record: (was, { trigger }) => ({
    hasSlot: was.hasSlot || trigger === 'acquire done',
    end: was.end ?? ENDS[trigger] ?? null,
  }),
  rules: {
    'it gets in line at once, and launches its agent exactly when it has a slot': ({ trigger, started }) =>
      started('acquire') === (trigger === 'xstate.init') && started('ask') === (trigger === 'acquire done'),
    'the first reason to end is the one that counts, and ends the agent': ({ was, now, snapshot, started }) =>
      snapshot.context.end === now.end && started('release') === (was.end !== now.end),
    "every wait but the one in line has one of the caller's deadlines": ({ now, snapshot, hasTimer }) =>
      hasTimer === (snapshot.status === 'active' && (now.hasSlot || now.end !== null)) &&
      snapshot.context.deadlineMs === 1 &&
      snapshot.context.timeouts === timeouts,
    'it ends, and frees its slot, exactly when the agent is gone or has taken too long to go': (moment) => {
      const { trigger, was, snapshot } = moment;
      const isOver = trigger === 'release done' || (trigger === 'after' && was.end !== null);
      return (snapshot.status === 'done') === isOver && ranIf(moment, 'freeSlot', isOver);
    },
  },
};
