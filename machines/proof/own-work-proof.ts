import type { AnyEventObject } from 'xstate';
import { ownWorkMachine } from '../charts/own-work-machine.js';
import { type ChartProof, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** A spent budget, with and without a turn that it stops. */
export const SPENT_BUDGETS: AnyEventObject[] = [false, true].map((withTurn) => ({ type: 'budget.spent', withTurn }));

/** What holds for work that an agent began by itself. The ledger says whether a budget is spent. */
export const ownWorkProof: ChartProof<boolean> = {
  machine: ownWorkMachine,
  starts: [{ input: { cancelMs: 1 }, ledger: false }],
  events: () => [
    ...SPENT_BUDGETS,
    { type: 'end' },
    ...done('cancel', [undefined]),
    ...failed('cancel', [{ code: 'protocol', uncertain: true }]),
  ],
  record: (wasSpent, { trigger }) => wasSpent || trigger === 'budget.spent',
  rules: {
    'it works until a budget is spent, and no longer': ({ now, snapshot }) =>
      snapshot.matches('working') === (!now && snapshot.status === 'active'),
    'the first spent budget stops it once: through the turn if that stops too, and otherwise by a cancel': (moment) => {
      const { was, now, event, started } = moment;
      const isFirst = now && !was;
      return ranIf(moment, 'stopTurn', isFirst && event.withTurn) && started('cancel') === (isFirst && !event.withTurn);
    },
    'one deadline runs from then until the work ends': ({ was, now, snapshot, hasTimer, ran }) =>
      hasTimer === (now && snapshot.status === 'active') &&
      ran('xstate.raise').length === Number(now && !was) &&
      snapshot.context.cancelMs === 1,
    'the session is retired exactly if the cancel fails or the deadline passes': (moment) => {
      const { trigger, snapshot } = moment;
      const isLost = trigger === 'cancel error' || trigger === 'after';
      return ranIf(moment, 'lose', isLost) && (snapshot.status === 'done') === (isLost || trigger === 'end');
    },
  },
};
