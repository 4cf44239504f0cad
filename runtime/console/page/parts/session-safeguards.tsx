import type { VNode } from 'preact';
import { Field } from './forms.js';

type Fields = Partial<Record<string, string>>;

/** The fields of a new session for its budget, its checkpoints and usage limits. */
export function SessionSafeguards(): VNode {
  return (
    <>
      <Field label="Budget in dollars" hint="Once it is spent, the agent stops and the inbox asks whether to raise it.">
        <input name="budget" type="number" min="0.0001" step="any" placeholder="No limit" />
      </Field>
      <label class="option">
        <input type="checkbox" name="checkpoints" />
        <span>
          Checkpoints <small>Records the files around each turn, for its diff and undo.</small>
        </span>
      </label>
      <label class="option">
        <input type="checkbox" name="onUsageLimit" value="wait" />
        <span>
          Wait out a usage limit <small>The turn goes on when your plan's limit lifts.</small>
        </span>
      </label>
    </>
  );
}

/** A form's fields, with those above as the API takes them. */
export function withSafeguards({ budget, checkpoints, ...rest }: Fields): object {
  return {
    ...rest,
    ...(budget && { budget: { usd: Number(budget), onExceeded: 'ask' } }),
    ...(checkpoints && { checkpoints: true }),
  };
}
