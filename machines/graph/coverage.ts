import type { AnyStateMachine } from 'xstate';
import { declaredTransitions } from './declared.js';
import { edgePaths, type Path } from './edge-paths.js';
import { type ReplayOptions, replayPath } from './replay.js';

/** A test for any runner: `run` throws if it fails. */
export interface TransitionTest {
  name: string;
  run(): void;
}

/** A machine's transitions by name, and what a set of paths made of them. */
export interface Coverage {
  declared: string[];
  fired: string[];
  missed: string[];
}

/** Replays paths, by default one for each edge, and compares the transitions that fired with those declared. */
export function transitionCoverage(
  machine: AnyStateMachine,
  options: ReplayOptions = {},
  paths: readonly Path[] = edgePaths(machine, options),
): Coverage {
  const fired = new Set(paths.flatMap((path) => [...replayPath(machine, path, options)]));
  const declared = declaredTransitions(machine);
  return { declared, fired: [...fired], missed: declared.filter((name) => !fired.has(name)) };
}

/** One test for each edge of a machine's graph, and a last one that fails unless every declared transition fires. */
export function transitionTests(machine: AnyStateMachine, options: ReplayOptions = {}): TransitionTest[] {
  const paths = edgePaths(machine, options);
  const prove = (): void => {
    const { declared, missed } = transitionCoverage(machine, options, paths);
    if (missed.length === 0) return;
    throw new Error(
      `${missed.length} of ${declared.length} transitions never fired. Each is unreachable, or needs a sample in ` +
        `\`events\` or \`inputs\` that passes its guard:\n  ${missed.join('\n  ')}`,
    );
  };
  return [
    ...paths.map((path) => ({ name: path.name, run: () => void replayPath(machine, path, options) })),
    { name: 'every declared transition fires', run: prove },
  ];
}
