import { createRequire } from 'node:module';

// In an ES module that esbuild has bundled, a CommonJS dependency cannot load Node's own modules unless there is a global
// `require`. Only there does this call throw anything but a ReferenceError.
try {
  require('node:os');
} catch (error) {
  if (!(error instanceof ReferenceError)) globalThis.require ??= createRequire(import.meta.url);
}
