// What tests need of the very modules that the package runs. It is bundled with them as dist/bundle/internals.js, and not shipped.
export { localFiles } from '../../dist/adapters/executors/local-files.js';
export { invariantsOf, proveChart } from '../../dist/machines/proof/chart-proof.js';
export { chartProofs } from '../../dist/machines/proof/chart-proofs.js';
export { checkInvariants, isBreach } from '../../dist/machines/proof/invariants.js';
export { productOf } from '../../dist/machines/proof/product.js';
export { wiredSession } from '../../dist/runtime/core/session/wiring.js';
export { Sealer } from '../../dist/store/sealing/sealer.js';
