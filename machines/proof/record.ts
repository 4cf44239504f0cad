import type { SessionInput } from '../charts/session-setup.js';
import type { TurnMachineOutput } from '../charts/turn-verdict.js';
import { afterMove, changeBy, type Effect, type Ledger, type Move, nameOf, requestOf } from './ledger.js';
import type { Moment } from './moment.js';
import { RULES } from './rules.js';

const PROMISES = Object.entries(RULES);

/** The ledger after a move and its effects, with the first promise that they break. */
export function record(
  before: Ledger,
  input: SessionInput,
  move: Move,
  effects: Effect[],
  tree: Moment['tree'],
): Ledger {
  const ledger = afterMove(before, move, input);
  const interrupts = effects.some(
    ({ type, params }) => type === 'finish' && (params as TurnMachineOutput).status === 'interrupted',
  );
  const all = effects.map(nameOf);
  for (const [index, effect] of [...effects, undefined].entries()) {
    const name = all[index] ?? 'end';
    const verdict = name === 'turn finish' ? (effect?.params as TurnMachineOutput) : undefined;
    const request = effect && ledger.requests[requestOf(effect)];
    const moment = {
      ...ledger,
      name,
      ...move,
      tree,
      interrupts,
      all,
      verdict,
      request,
      params: effect?.params,
      failStop: input.failStop,
    };
    const fault = PROMISES.find(([, isBroken]) => isBroken(moment))?.[0];
    if (fault) return { ...ledger, fault };
    if (effect) Object.assign(ledger, changeBy(effect, ledger, input));
  }
  return ledger;
}
