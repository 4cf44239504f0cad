import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from './checkout.js';

/** These never run from a bundle, or expect to. */
const MAY_LOOK =
  /^(embedded\/|runtime\/(console\/build\/|testing\/conformance\/|temporal\/worker|api\/bundled-require)|adapters\/opencode\/gate-plugin|store\/sqlite\/driver)/;

test('no module looks for a file beside itself, which a bundle would not have', () => {
  const dist = join(checkout, 'dist');
  const modules = readdirSync(dist, { recursive: true })
    .filter((path) => !path.startsWith('bundle/'))
    .filter((path) => /\.c?js$/.test(path) && !MAY_LOOK.test(path));
  expect(modules).toContain('adapters/process/watchdog.js');
  expect(modules.filter((path) => /import\.meta|__dirname/.test(readFileSync(join(dist, path), 'utf8')))).toEqual([]);
});
