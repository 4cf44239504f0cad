import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { blocksOf, PAGES } from '../docs/blocks.js';
import { checkout } from '../setup/checkout.js';

/** The settings that users compile with, beside `strict`. */
export const STRICTNESS = {
  // With `skipLibCheck`, an import that does not resolve inside the declarations would pass as `any`.
  'strict TypeScript': { skipLibCheck: false, noUncheckedIndexedAccess: true },
  // XState's own declarations do not pass `exactOptionalPropertyTypes`.
  'the settings of tsc --init': {
    skipLibCheck: true,
    noUncheckedIndexedAccess: true,
    exactOptionalPropertyTypes: true,
    verbatimModuleSyntax: true,
    declaration: true,
  },
};

/** Its example imports the AI SDK, which these installs lack. */
const HARNESS_PAGE = 'docs/harness.md';

/** Writes each example as TypeScript, or as checked JavaScript if it has its types in JSDoc. Gives their paths. */
export function writeExamples(folder) {
  const blocks = PAGES.filter((page) => page !== HARNESS_PAGE).flatMap((page) => blocksOf(page, ['js', 'ts']));
  return blocks.map(({ place, code }) => {
    const path = `${place.replace('.md:', '-')}.${/@(type|param) \{/.test(code) ? 'js' : 'ts'}`;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), code);
    return path;
  });
}

/** Writes the `tsconfig.json` of a project that has only the package and Node's types. */
export function writeTsconfig(folder, options, files) {
  const compilerOptions = {
    ...{ strict: true, checkJs: true, noEmit: true, module: 'nodenext', target: 'es2023' },
    ...{ types: ['node'], typeRoots: [join(checkout, 'node_modules/@types')] },
    ...options,
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
}
