import type { AnyStateMachine } from 'xstate';
import { usesAgents } from './agent-stubs.js';
import { declaredTransitions } from './declared.js';
import { edgePaths, type Path, pathsOf } from './edge-paths.js';
import { deadEnds, unhandledErrors } from './faults.js';
import { type ReplayOptions, replayPath } from './replay.js';
import { stateGraph } from './state-graph.js';

/** A test for any runner: `run` throws if it fails. */
export interface TransitionTest {
  name: string;
  run(): void;
}

/** The options of {@link transitionTests}: `strict`, and all of {@link ReplayOptions} and {@link Model}. */
export interface TestOptions extends ReplayOptions {
  /**
   * Whether to add the tests for unhandled errors and for dead ends.
   * Default: whether the machine has one of Reins' actors.
   */
  strict?: boolean;
}

/** A machine's transitions by name, and what a set of paths made of them. */
export interface Coverage {
  /** The transitions that the machine declares. */
  declared: string[];
  /** Those that a path fired. */
  fired: string[];
  /** Those that no path fired. */
  missed: string[];
}

/** Replays paths, by default one for each edge, and compares the transitions that fired with those declared. */
export function transitionCoverage(
  machine: AnyStateMachine,
  options: ReplayOptions = {},
  paths: readonly Path[] = edgePaths(machine, options),
): Coverage {
  return coverageOf(
    machine,
    paths.map((path) => replayPath(machine, path, options)),
  );
}

function coverageOf(machine: AnyStateMachine, replays: Set<string>[]): Coverage {
  const fired = new Set(replays.flatMap((names) => [...names]));
  const declared = declaredTransitions(machine);
  return { declared, fired: [...fired], missed: declared.filter((name) => !fired.has(name)) };
}

/**
 * One test for each edge of a machine's graph, and one that fails unless every declared transition fires. With
 * `strict`, two more fail for an actor whose error is not handled, and for a state from which no final state can be
 * reached.
 *
 * @example
 * ```ts
 * import { test } from 'node:test';
 * import { transitionTests } from 'agent-reins/graph';
 *
 * for (const { name, run } of transitionTests(machine)) test(name, run);
 * ```
 */
export function transitionTests(machine: AnyStateMachine, options: TestOptions = {}): TransitionTest[] {
  const { strict = usesAgents(machine) } = options;
  const graph = stateGraph(machine, options);
  const paths = pathsOf(graph);
  const replays = new Map<Path, Set<string>>();
  const replay = (path: Path): Set<string> => {
    const fired = replayPath(machine, path, options);
    replays.set(path, fired);
    return fired;
  };
  const prove = (): void => {
    const { declared, missed } = coverageOf(
      machine,
      paths.map((path) => replays.get(path) ?? replay(path)),
    );
    refuse(
      missed,
      `${missed.length} of ${declared.length} transitions never fired. Each is unreachable, or needs a sample in ` +
        '`events` or `inputs` that passes its guard',
    );
  };
  const checks: TransitionTest[] = [
    {
      name: "every actor's error is handled",
      run: () =>
        refuse(unhandledErrors(graph), 'An error of these actors would fail the machine. Give each an `onError`'),
    },
    {
      name: 'a final state can be reached from every state',
      run: () => refuse(deadEnds(machine, graph), 'No final state can be reached from these states'),
    },
  ];
  return [
    ...paths.map((path) => ({ name: path.name, run: () => void replay(path) })),
    ...(strict ? checks : []),
    { name: 'every declared transition fires', run: prove },
  ];
}

function refuse(faults: string[], heading: string): void {
  if (faults.length > 0) throw new Error(`${heading}:\n  ${faults.join('\n  ')}`);
}
