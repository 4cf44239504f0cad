// Bundles the console's page into dist/. It runs from dist/ after tsc, and is left out of the package.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { charts } from '../../http/charts.js';
import { layOut } from './lay-out.js';
import { licencesOf } from './licences.js';

const here = fileURLToPath(new URL('.', import.meta.url));
const checkout = join(here, '../../../..');
const outdir = join(here, '../public');

const { outputFiles, metafile } = await build({
  absWorkingDir: checkout,
  entryPoints: ['main.tsx', 'elk.ts', 'index.html', 'icon.svg'].map((name) => `runtime/console/page/${name}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  define: { DRAWINGS: await drawings() },
  plugins: [
    {
      name: 'elk',
      setup: ({ onResolve }) => onResolve({ filter: /^elkjs$/ }, () => ({ path: './elk.js', external: true })),
    },
  ],
  outdir,
  bundle: true,
  format: 'esm',
  target: 'es2023',
  minify: true,
  legalComments: 'none',
  banner: { js: '// The licences of the bundled libraries are in licenses.txt.' },
  metafile: true,
  write: false,
});
for (const { path, text } of outputFiles) update(path, text);
update(join(outdir, 'licenses.txt'), licencesOf(Object.keys(metafile.inputs).map((path) => join(checkout, path))));

/** The charts are laid out here, so a session's page needs no layout engine. That takes seconds, so the result is kept. */
async function drawings(): Promise<string> {
  const definitions = charts();
  const hash = createHash('sha256')
    .update(JSON.stringify(definitions))
    .update(readFileSync(join(here, 'lay-out.js')));
  const kept = join(here, `drawings-${hash.digest('hex').slice(0, 16)}.json`);
  if (!existsSync(kept)) update(kept, JSON.stringify(await Promise.all(definitions.map(layOut))));
  return readFileSync(kept, 'utf8');
}

/** A file that is current is left alone, since a server may be reading it. */
function update(path: string, text: string): void {
  if (existsSync(path) && readFileSync(path, 'utf8') === text) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
