import { dirname } from 'node:path';
import { describe } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { conforms } from '../support/conformance.js';
import { startSshd } from './sshd.js';

/** The suite's own programs may lie in a home folder. */
export const SANDBOX = { type: 'sandbox', readable: [checkout, dirname(process.execPath)] };

/** Declares the conformance suite for a kind in the sandbox and over ssh, or `only` the cases whose names match. */
export async function conformsElsewhere(kind, only) {
  const sshd = await startSshd();
  describe('in the sandbox', () => conforms(kind, { executor: SANDBOX, only }));
  describe('over ssh', () => conforms(kind, { executor: sshd.executor, only }));
}
