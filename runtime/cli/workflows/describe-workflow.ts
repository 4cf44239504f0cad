import prettyMs from 'pretty-ms';
import type { WorkflowInfo, WorkflowSnapshot, WorkflowState } from '../../index.js';
import type { Span } from '../screen.js';

/** A workflow's status, with `active` told apart into running and suspended. */
export function statusOf({ status, live, needsInput }: WorkflowInfo): Span {
  if (status !== 'active') return [status, status === 'failed' ? 'red' : undefined];
  const word = live ? 'running' : 'suspended';
  return needsInput ? [`${word}, needs input`, 'yellow'] : [word, live ? 'green' : undefined];
}

/** The path of each innermost active state, such as `building.api, building.docs`. */
export function describeState(state: WorkflowState): string {
  return pathsOf(state).join(', ') || '-';
}

function pathsOf(state: WorkflowState = {}): string[] {
  if (typeof state === 'string') return [state];
  return Object.entries(state).flatMap(([name, inner]) => {
    const below = pathsOf(inner);
    return below.length > 0 ? below.map((path) => `${name}.${path}`) : [name];
  });
}

/** When a timer fires, and the event or the `after` that it is for. */
export function describeTimer({ event, dueAt }: WorkflowSnapshot['timers'][number]): string {
  const left = dueAt - Date.now();
  const span = prettyMs(Math.max(1000, Math.abs(left)), { unitCount: 2, secondsDecimalDigits: 0 });
  const what = event.type.replace(/^xstate\.after\.([^.]+)\./, 'after $1 in ');
  return `${left > 0 ? `due in ${span}` : `overdue by ${span}`} · ${what}`;
}
