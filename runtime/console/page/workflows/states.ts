import type { ChartBody, WorkflowBody } from '../../../http/index.js';

type Value = WorkflowBody['state'];

/** The paths of the innermost active states, of which a parallel machine has several. */
export function leavesOf(value: Value): string[][] {
  if (typeof value === 'string') return [[value]];
  return Object.entries(value).flatMap(([key, inner]) => {
    const below = leavesOf(inner as Value);
    return below.length > 0 ? below.map((path) => [key, ...path]) : [[key]];
  });
}

/** The active states in words, such as `checking.tests.running & checking.review.done`. */
export function describeState(value: Value): string {
  return leavesOf(value)
    .map((path) => path.join('.'))
    .join(' & ');
}

/** The ids of the active states, their ancestors included. A state's own `id` need not spell its path. */
export function activeStates({ states }: ChartBody, value: Value): string[] {
  const active = new Set<string | undefined>([states[0]?.id]);
  for (const path of leavesOf(value)) {
    let at = states[0];
    for (const key of path) {
      const parent = at?.id;
      at = at && states.find((state) => state.parent === parent && state.key === key);
      active.add(at?.id);
    }
  }
  return [...active].filter((id) => id !== undefined);
}

/** The keys from the root down to a state. The root has the machine's name, and one that the code has lost keeps its id. */
export function pathTo(chart: ChartBody, id: string): string {
  const state = chart.states.find((one) => one.id === id);
  if (state?.parent === undefined) return id;
  return state.parent === chart.states[0]?.id ? state.key : `${pathTo(chart, state.parent)}.${state.key}`;
}
