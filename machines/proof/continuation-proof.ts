import type { AnyEventObject } from 'xstate';
import { type ContinuationFailure, continuationMachine, type WorkNeed } from '../charts/continuation-machine.js';
import { type ChartProof, type Moment, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has happened to the work of a run. */
export interface ContinuationLedger {
  /** What the store said last of the latest turn. */
  need?: WorkNeed;
}

const BOTH = [false, true];

/** Every way in which a step can end. */
export const STEP_ENDS: AnyEventObject[] = [
  ...done(
    'follow',
    BOTH.flatMap((isInterrupted) => BOTH.map((isSessionEnding) => ({ isInterrupted, isSessionEnding }))),
  ),
  ...done('read', ['nothing', 'successor', 'prompt', 'response', 'timedResponse'] satisfies WorkNeed[]),
  ...done('handler', BOTH),
  ...['prompt', 'elsewhere', 'aborted', 'settle'].flatMap((id) => done(id, [undefined])),
  ...['follow', 'read', 'prompt', 'elsewhere', 'lost', 'settle'].flatMap((id) =>
    failed(id, [{ code: 'store', uncertain: false }]),
  ),
];

const WAITS = ['aborted', 'elsewhere', 'handler', 'lost'];
const FAILURES: Record<string, ContinuationFailure> = { 'aborted done': 'aborted', after: 'timeout' };

const failureOf = ({ trigger }: Moment<ContinuationLedger>): ContinuationFailure | undefined =>
  trigger.endsWith(' error') ? 'error' : FAILURES[trigger];

/** Whether the first reading after an interruption has just found one of these needs. */
const finds = ({ trigger, event, was }: Moment<ContinuationLedger>, ...needs: WorkNeed[]): boolean =>
  trigger === 'read done' && was.need === undefined && needs.includes(event.output);

/** What holds for the work of a run, whatever its turns, its handler and other processes do. */
export const continuationProof: ChartProof<ContinuationLedger> = {
  machine: continuationMachine,
  starts: [{ ledger: {} }],
  events: () => STEP_ENDS,
  record: (was, { trigger, event, started }) =>
    started('follow') ? {} : trigger === 'read done' ? { need: event.output } : was,
  rules: {
    'every turn of the work is followed, whoever began it': ({ trigger, event, started }) =>
      started('follow') === (trigger === 'xstate.init' || trigger === 'prompt done' || event.output === 'successor'),
    'the store is read after an interruption that the session outlives, and after a request is settled': (moment) => {
      const { trigger, event, started } = moment;
      const mayGoOn = trigger === 'follow done' && event.output.isInterrupted && !event.output.isSessionEnding;
      return started('read') === (mayGoOn || trigger === 'settle done' || trigger === 'elsewhere done');
    },
    'an interrupted turn gets one prompt or one wait for its request, whichever it needs': (moment) =>
      moment.started('prompt') === finds(moment, 'prompt') &&
      WAITS.every((id) => moment.started(id) === finds(moment, 'response', 'timedResponse')),
    "the handler's response is used exactly if it gives one": ({ trigger, event, started, running }) =>
      started('settle') === (trigger === 'handler done' && event.output) &&
      (trigger !== 'handler done' || running.includes('elsewhere') !== event.output),
    'the handler is told when the wait is over, even if it has deferred': (moment) =>
      ranIf(moment, 'endWait', moment.wasRunning.includes('elsewhere') && !moment.running.includes('elsewhere')),
    'a wait for a request has a deadline exactly if the session sets one': ({ now, running, hasTimer }) =>
      hasTimer === (now.need === 'timedResponse' && running.includes('elsewhere')),
    'it fails at once for an error, the end of its session, the signal or the deadline': (moment) =>
      moment.ran('fail').join() === (failureOf(moment) ?? '') &&
      moment.snapshot.matches('failed') === (failureOf(moment) !== undefined),
    'it gives its result exactly when nothing is left to do': (moment) =>
      moment.snapshot.matches('ended') === (moment.running.length === 0 && !failureOf(moment)),
  },
};
