import type { AnyEventObject } from 'xstate';
import type { StepFailure } from '../charts/effects.js';

/** An event of one type for each value of one field. */
export const each = (type: string, field: string, values: readonly unknown[]): AnyEventObject[] =>
  values.map((value) => ({ type, [field]: value }));

/** A step's end with each of these outputs. */
export const done = (id: string, outputs: readonly unknown[]): AnyEventObject[] =>
  each(`xstate.done.actor.${id}`, 'output', outputs);

/** A step's end with each of these failures. */
export const failed = (id: string, errors: readonly StepFailure[]): AnyEventObject[] =>
  each(`xstate.error.actor.${id}`, 'error', errors);
