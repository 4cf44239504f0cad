import { actorProofs } from './actor-proofs.js';
import { askProof } from './ask-proof.js';
import { catchUpProof } from './catch-up-proof.js';
import { continuationProof } from './continuation-proof.js';
import { copyProof } from './copy-proof.js';
import { deliveryProof } from './delivery-proof.js';
import { focusProof } from './focus-proof.js';
import { handlerProof } from './handler-proof.js';
import { limitProof } from './limit-proof.js';
import { lockProof } from './lock-proof.js';
import { ownWorkProof } from './own-work-proof.js';
import { placementProof } from './placement-proof.js';
import { queryProof } from './query-proof.js';
import { retryProof } from './retry-proof.js';
import { rewindProof } from './rewind-proof.js';
import { runtimeProof } from './runtime-proof.js';
import { toolCallProof } from './tool-call-proof.js';
import { waitProof } from './wait-proof.js';
import { worktreeProof } from './worktree-proof.js';

/** The proofs of the machines that run alone, by their ids. */
export const chartProofs = {
  ...actorProofs,
  limit: limitProof,
  continuation: continuationProof,
  placement: placementProof,
  delivery: deliveryProof,
  ask: askProof,
  copy: copyProof,
  catchUp: catchUpProof,
  ownWork: ownWorkProof,
  toolCall: toolCallProof,
  handler: handlerProof,
  query: queryProof,
  lock: lockProof,
  focus: focusProof,
  retry: retryProof,
  worktree: worktreeProof,
  rewind: rewindProof,
  wait: waitProof,
  runtime: runtimeProof,
};
