import { type AnyActor, type AnyMachineSnapshot, type AnyStateMachine, createActor, fromCallback } from 'xstate';
import { messageOf } from '../contract/errors.js';
import { nameOf } from './declared.js';
import type { Path } from './edge-paths.js';
import { type Model, stateKey } from './state-graph.js';
import { StepClock } from './step-clock.js';
import { delayOf, describeEvent } from './steps.js';
import { cause, stubChildren } from './stubs.js';
import { transitionsTaken } from './xstate-internals.js';

/** A model, with a check of your own. */
export interface ReplayOptions extends Model {
  /**
   * A synchronous assertion of yours, which runs at the start and after each step. Throw to fail the path.
   * Default: none.
   */
  check?(snapshot: AnyMachineSnapshot): void;
}

const parentLogic = fromCallback(() => {});
const stubbed = new WeakMap<AnyStateMachine, AnyStateMachine>();

/**
 * Plays a path on a live actor with a simulated clock, and returns the names of the transitions that fired. Its
 * actions run, and its child actors are stubs. Throws if the actor fails or is not where the path says.
 */
export function replayPath(machine: AnyStateMachine, path: Path, given: ReplayOptions = {}): Set<string> {
  const options = { ...given, view: given.view ?? path.view };
  const logic = stubbed.get(machine) ?? stubChildren(machine);
  stubbed.set(machine, logic);
  const fired = new Set<string>();
  const clock = new StepClock();
  const parent = createActor(parentLogic, {
    clock,
    inspect: (event) => {
      for (const transition of transitionsTaken(event)) fired.add(nameOf(transition));
    },
  }).start();
  clock.watch(parent);
  const actor: AnyActor = createActor(logic, { input: path.input, parent });

  let doing = 'the start';
  try {
    expectState(actor.start(), path.start, options);
    for (const [index, { event, snapshot }] of path.steps.entries()) {
      doing = `step ${index + 1} (${describeEvent(event)})`;
      if (delayOf(event) === undefined) cause(actor, event);
      else clock.fire(actor, event.type);
      expectState(actor, snapshot, options);
    }
    return fired;
  } catch (error) {
    throw new Error(`The path "${path.name}" failed at ${doing}: ${messageOf(error)}`, { cause: error });
  } finally {
    parent.stop();
  }
}

function expectState(actor: AnyActor, expected: AnyMachineSnapshot, options: ReplayOptions): void {
  const snapshot: AnyMachineSnapshot = actor.getSnapshot();
  if (snapshot.status === 'error') throw snapshot.error;
  const [found, wanted] = [stateKey(snapshot, options), stateKey(expected, options)];
  if (found !== wanted) throw new Error(`The actor is at ${found}, and the graph at ${wanted}.`);
  const result: unknown = options.check?.(snapshot);
  if (!(result instanceof Promise)) return;
  result.catch(() => {});
  throw new Error('`check` must not be asynchronous: its failure would come after the test.');
}
