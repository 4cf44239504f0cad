import { lifecycleModels, transitionCoverage } from 'agent-reins/graph';
import * as machines from 'agent-reins/machines';
import { expect, test } from 'vitest';
import { StateMachine } from 'xstate';

test('every exported machine has a model', () => {
  const exported = Object.values(machines).filter((value) => value instanceof StateMachine);
  expect(new Set(Object.values(lifecycleModels).map(({ machine }) => machine))).toEqual(new Set(exported));
});

test.each(Object.entries(lifecycleModels))(
  '%s follows each edge of its graph, and fires every transition',
  (_, model) => {
    expect(transitionCoverage(model.machine, model).missed).toEqual([]);
  },
);
