import type { AnyEventObject } from 'xstate';
import { toolCallMachine } from '../charts/tool-call-machine.js';
import { type ChartProof, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** Every way in which a step can end. */
export const TOOL_CALL_STEP_ENDS: AnyEventObject[] = [
  ...done('check', [{ needsApproval: true }, { needsApproval: false }]),
  ...['approve', 'run'].flatMap((id) => done(id, [undefined])),
  ...['check', 'approve', 'run'].flatMap((id) => failed(id, [{ code: 'protocol', uncertain: false }])),
];

const ENDS: Record<string, string> = { 'run done': 'returned', abort: 'stopped', after: 'stopped' };

/** What holds for a call of a host tool. */
export const toolCallProof: ChartProof<null> = {
  machine: toolCallMachine,
  starts: [{ input: { timeoutMs: 1 }, ledger: null }],
  events: () => [...TOOL_CALL_STEP_ENDS, { type: 'abort' }],
  record: () => null,
  rules: {
    'a tool runs exactly when its input is valid, and it is approved or needs no approval': ({
      trigger,
      event,
      started,
    }) =>
      started('check') === (trigger === 'xstate.init') &&
      started('approve') === (event.output?.needsApproval === true) &&
      started('run') === (event.output?.needsApproval === false || trigger === 'approve done'),
    "only its running counts against the tool's timeout, at which it is told to stop": (moment) =>
      moment.hasTimer === moment.running.includes('run') &&
      moment.snapshot.context.timeoutMs === 1 &&
      ranIf(moment, 'stopTool', moment.trigger === 'after'),
    'it ends at once with a result, a failure, an abort or its timeout, and says which': ({ trigger, snapshot }) =>
      (snapshot.status === 'done' ? snapshot.value : undefined) ===
      (trigger.endsWith(' error') ? 'failed' : ENDS[trigger]),
  },
};
