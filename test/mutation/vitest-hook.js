/** Gives test files `runner.js` in place of Vitest. */
export function resolve(specifier, context, next) {
  const runner = new URL('runner.js', import.meta.url).href;
  const isTest = context.parentURL !== runner && !context.parentURL?.includes('/node_modules/');
  return next(specifier === 'vitest' && isTest ? runner : specifier, context);
}
