import { expect, test } from 'vitest';
import { checkInvariants } from '../../dist/bundle/internals.js';
import { products } from './product.js';

test('every invariant holds in every state that the machines can reach', () => {
  expect(checkInvariants(products().flat()).states).toBeGreaterThan(0);
});
