import { type CallbackActorLogic, type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import type { ErrorCode } from './errors.js';

// The charts only name their effects. The runtime supplies the real ones with `provide`, and a test supplies its own.

/** All that a chart learns of a failed step. The error itself may quote the agent, so it stays outside. */
export interface StepFailure {
  code: ErrorCode;
  uncertain: boolean;
}

/** The place of an action that `provide` supplies. */
export function action<Params = undefined>(): (args: unknown, params: Params) => void {
  return () => {};
}

/** The place of an asynchronous step that `provide` supplies. Until then it never settles. */
export function step<Input = undefined, Output = void>(): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(() => new Promise(() => {}));
}

/** The place of a long-lived actor that `provide` supplies. */
export function service(): CallbackActorLogic<EventObject> {
  return fromCallback(() => {});
}

/** The failure in an `onError` event. Anything that a step threw unclassified reads as neither definite nor coded. */
export function failureIn(event: EventObject): Partial<StepFailure> {
  return (event as { error?: Partial<StepFailure> }).error ?? {};
}

/** The output in an `onDone` event. Named guards are not typed by the transition that uses them. */
export function outputIn<Output>(event: EventObject): Output {
  return (event as EventObject & { output: Output }).output;
}
