import { lifecycleModels, transitionTests } from 'agent-reins/graph';
import * as machines from 'agent-reins/machines';
import { describe, expect, test } from 'vitest';
import { StateMachine } from 'xstate';

test('every exported machine has a model', () => {
  const exported = Object.values(machines).filter((value) => value instanceof StateMachine);
  expect(new Set(Object.values(lifecycleModels).map(({ machine }) => machine))).toEqual(new Set(exported));
});

describe.each(Object.entries(lifecycleModels))('%s', (_, model) => {
  for (const { name, run } of transitionTests(model.machine, model)) test(name, run);
});
