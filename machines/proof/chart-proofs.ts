import { actorProofs } from './actor-proofs.js';
import { continuationProof } from './continuation-proof.js';
import { limitProof } from './limit-proof.js';
import { placementProof } from './placement-proof.js';
import { runtimeProof } from './runtime-proof.js';

/** The proofs of the machines that run alone, by their ids. */
export const chartProofs = {
  ...actorProofs,
  limit: limitProof,
  continuation: continuationProof,
  placement: placementProof,
  runtime: runtimeProof,
};
