import type { AnyEventObject } from 'xstate';
import { handlerMachine } from '../charts/handler-machine.js';
import { type ChartProof, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** Every way in which a step can end. */
export const HANDLER_STEP_ENDS: AnyEventObject[] = ['ask', 'deny', 'cancel'].flatMap((id) => [
  ...done(id, [undefined]),
  ...failed(id, [{ code: 'protocol', uncertain: false }]),
]);

const NEXT: Record<string, string> = { 'xstate.init': 'ask', 'ask error': 'deny', 'deny error': 'cancel' };

/** What holds for a request that is put to a handler. */
export const handlerProof: ChartProof<null> = {
  machine: handlerMachine,
  starts: [{ ledger: null }],
  events: () => [...HANDLER_STEP_ENDS, { type: 'settled' }],
  record: () => null,
  rules: {
    'the handler is asked, a denial follows its failure and a cancel follows that of the denial, and all else ends it':
      ({ trigger, running, started, snapshot }) =>
        NEXT[trigger] ? started(NEXT[trigger]) && running.length === 1 : snapshot.status === 'done',
    'each failure is reported': (moment) => ranIf(moment, 'warn', moment.trigger.endsWith(' error')),
  },
};
