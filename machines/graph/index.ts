export * from '../proof/index.js';
export {
  type Coverage,
  type TestOptions,
  type TransitionTest,
  transitionCoverage,
  transitionTests,
} from './coverage.js';
export { declaredTransitions, labelOf, stateNodes, transitionsOf } from './declared.js';
export { edgePaths, type Model, type Path } from './edge-paths.js';
export { type Edge, type Vertex, wayTo } from './explore.js';
export { toMermaid } from './mermaid.js';
export { type ReplayOptions, replayPath } from './replay.js';
export { type ExportOptions, type MachineJson, toStately } from './stately.js';
export { StepClock } from './step-clock.js';
export { delayOf, resultOf, type Samples } from './steps.js';
