import { test } from 'vitest';
import { products } from './product.js';
import { expectEvents, follow, wiringPaths } from './wiring.js';

// The product's paths, on the real runtime and a real SQLite store.

test.each([...wiringPaths(products())])('%s', async (_, path) => expectEvents(await follow(path)));
