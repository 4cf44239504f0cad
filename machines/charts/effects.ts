import { type CallbackActorLogic, type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import type { ErrorCode } from '../contract/errors.js';

// The charts only name their effects. The runtime supplies the real ones with `provide`, and a test supplies its own.

/** All that a chart learns of a failed step. The error itself may quote the agent, so it stays outside. */
export interface StepFailure {
  code: ErrorCode;
  uncertain: boolean;
}

/** What a session would do if its slot were wanted: keep it, give it up, give it up as a last resort, or is leaving. */
export type SlotUse = 'using' | 'spare' | 'overdue' | 'leaving';

/** The action that tells those who wait for a slot how this session's is used. */
export const markSlot = <Use extends SlotUse>(use: Use) => ({ type: 'markSlot', params: use }) as const;

/** A placeholder for an action that `provide` supplies. */
export function action<Params = undefined>(): (args: unknown, params: Params) => void {
  return () => {};
}

/** A placeholder for an asynchronous step that `provide` supplies. Until then it never settles. */
export function step<Input = undefined, Output = void>(): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(() => new Promise(() => {}));
}

/** A placeholder for a long-lived actor that `provide` supplies. */
export function service<Event extends EventObject>(): CallbackActorLogic<Event> {
  return fromCallback<Event>(() => {});
}

/** The failure in an `onError` event. Anything that a step threw unclassified reads as neither definite nor coded. */
export function failureIn(event: EventObject): Partial<StepFailure> {
  return (event as { error?: Partial<StepFailure> }).error ?? {};
}

/** The output in an `onDone` event. Named guards are not typed by the transition that uses them. */
export function outputIn<Output>(event: EventObject): Output {
  return (event as EventObject & { output: Output }).output;
}

/**
 * The input in a machine's first event. A machine that may start inside another's action takes it in an entry action:
 * for a `context` function XState calls `assign` anew at each start, which its development build warns of there.
 */
export function inputIn<Input>(event: EventObject): Input {
  return (event as EventObject & { input: Input }).input;
}
