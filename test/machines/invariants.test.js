import { expect, test } from 'vitest';
import { checkInvariants } from '../../dist/machines/proof/invariants.js';
import { products } from './product.js';

test('every invariant holds in every state that the machines can reach', () => {
  expect(checkInvariants(products().flat()).states).toBeGreaterThan(0);
});
