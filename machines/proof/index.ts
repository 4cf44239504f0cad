export { INVARIANTS, type Invariant, proveLifecycle } from './invariants.js';
export type { Move } from './ledger.js';
export { EVERY_TIMEOUT, lifecycleModels, type MachineModel } from './models.js';
export {
  actorsUnder,
  describeMove,
  describeTree,
  exploreLifecycle,
  type ProductOptions,
  type ProductState,
  type ProductVertex,
  type Tree,
} from './product.js';
