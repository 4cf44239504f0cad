import type { RequestOutput } from '../charts/request-machine.js';
import type { Rules } from './moment.js';

/** What holds for a turn that has a budget. */
export const BUDGET_RULES: Rules = {
  'a turn with a budget gets a prompt exactly when a reading has just found room': ({ name, event, turn, all }) => {
    if (name === 'tell prompt') return turn?.budgeted && event.output?.allowance !== 'within';
    return event.output?.allowance === 'within' && !all.includes('tell prompt');
  },
  'budgets are watched while the agent works, and a spent one stops it at once': ({ name, event, turn, tree, all }) =>
    name === 'end' &&
    (event.type === 'budget.spent'
      ? !all.includes('tell cancel')
      : turn?.budgeted &&
        all.includes('turn announceStart') &&
        !turn.cancelled &&
        !(all.includes('turn watchBudgets') && tree['session/turn']?.can({ type: 'budget.spent' }))),
  'a turn fails for its budget exactly if a reading refuses it or comes too late': ({ event, verdict, all }) => {
    const isRefused = event.output?.allowance === 'refused' || /^xstate\.after\..*\.reading$/.test(event.type);
    if (!verdict) return isRefused && !all.includes('turn finish');
    const isUnexplained = verdict.cause === 'stopped' && (verdict.stop ?? 'budget') === 'budget';
    return (verdict.cause === 'unaffordable') !== isRefused || isUnexplained;
  },
  'a request to raise a budget is made when a reading calls for one, and its end leads to another reading or a stop': ({
    name,
    event,
    params,
    turn,
    all,
  }) => {
    if (name !== 'request settle') return event.output?.allowance === 'ask' && !all.includes('request start');
    const { end } = params as RequestOutput;
    const isRaise = turn?.budgeted && !turn.prompted;
    return isRaise && !all.includes(end === 'answered' || end === 'withdrawn' ? 'afford start' : 'turn finish');
  },
};
