import type { AnyEventObject, AnyMachineSnapshot } from 'xstate';
import type { ActorContext, ActorInput } from '../charts/actor-setup.js';
import { askActorMachine } from '../charts/ask-actor-machine.js';
import { backlogMachine } from '../charts/backlog-machine.js';
import { sessionActorMachine } from '../charts/session-actor-machine.js';
import { turnActorMachine } from '../charts/turn-actor-machine.js';
import { workflowMachine } from '../charts/workflow-machine.js';
import { NO_USAGE } from '../contract/usage.js';
import { BUSY, actorView as view } from './actor-ledger.js';
import { done, each, failed } from './samples.js';
import { SAVE_FAILURES } from './workflow-proof.js';

const inputs: ActorInput[] = [{ sessionId: 's', turnId: 't' }];
/** Any other failure of these steps is the actor's own, which a path cannot end in. */
const errors = [BUSY];

/** The second `request.opened` is one that the parent has been told of, as after a restart. */
function actorEvents({ context }: AnyMachineSnapshot): AnyEventObject[] {
  return [
    { type: 'steer', text: 'more' },
    { type: 'steer.settled', id: context.given[0]?.id },
    { type: 'respond', requestId: 'a', response: { type: 'approve' } },
    { type: 'usage', usage: NO_USAGE },
    ...[context.seq + 1, context.seq].map((seq) => ({ type: 'request.opened', seq, request: { id: 'a' } })),
    { type: 'request.settled', seq: context.seq + 1, requestId: 'a' },
    { type: 'response.refused', requestId: 'a' },
    ...each('close', 'force', [false, true]),
    ...failed('run', errors),
    ...failed('open', errors),
  ];
}

/** One request, response or steer at a time, and two prompts. */
function hasRoom({ type }: AnyEventObject, { context }: AnyMachineSnapshot): boolean {
  const { requests, responses, steers, given, queue } = context as ActorContext;
  if (type === 'send') return queue.length < 2;
  return (
    !['request.opened', 'respond', 'steer'].includes(type) ||
    [...requests, ...responses, ...steers, ...given].length === 0
  );
}

/** The machines of `agent-reins/actors`, by their ids. */
export const actorModels = {
  fromTurn: { machine: turnActorMachine, inputs, events: actorEvents, allow: hasRoom, view },
  fromSession: { machine: sessionActorMachine, inputs, events: actorEvents, allow: hasRoom, view },
  fromAsk: {
    machine: askActorMachine,
    events: [{ type: 'posted', request: { id: 'a' } }, ...done('ask', [{ type: 'approve' }])],
  },
  workflow: { machine: workflowMachine, events: SAVE_FAILURES },
  backlog: { machine: backlogMachine, inputs: [1] },
};
