import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Codex brings a ripgrep, which Pi and opencode look for on the PATH. Gemini CLI takes only the system's. */
export function ripgrepFolder() {
  const vendor = join(
    import.meta.dirname,
    `../agents/node_modules/@openai/codex-${process.platform}-${process.arch}/vendor`,
  );
  return dirname(
    join(
      vendor,
      readdirSync(vendor, { recursive: true }).find((path) => path.endsWith('/rg')),
    ),
  );
}
