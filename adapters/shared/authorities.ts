import { delimiter, isAbsolute, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';

/** The variables by which programs find the certificate authorities that they trust. */
export const AUTHORITY_VARIABLES = [
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NIX_SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'CODEX_CA_CERTIFICATE', 'DENO_CERT'],
  ...['CURL_CA_BUNDLE', 'REQUESTS_CA_BUNDLE', 'AWS_CA_BUNDLE', 'PIP_CERT', 'GIT_SSL_CAINFO', 'GIT_SSL_CAPATH'],
  ...['CARGO_HTTP_CAINFO', 'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH', 'npm_config_cafile', 'NPM_CONFIG_CAFILE'],
];

/** Every sandbox shows these, and they hold hundreds of certificates. */
const OF_THE_SYSTEM = /^\/(etc|usr|nix)\//;
const MAX_BYTES = 4 << 20;

/**
 * The files that those variables name, or that lie in a folder that they name. Only files of certificates count, so a key
 * beside them stays hidden, and so does whatever a link has been turned to.
 */
export async function findAuthorities(files: Files, env: Readonly<NodeJS.ProcessEnv>): Promise<string[]> {
  const named = new Set(AUTHORITY_VARIABLES.flatMap((name) => env[name]?.split(delimiter) ?? []).filter(isAbsolute));
  const found: string[] = [];
  for (const path of named) {
    if (OF_THE_SYSTEM.test(await files.realPath(path).catch(() => path))) continue;
    for (const file of [path, ...(await files.list(path)).map((name) => join(path, name))]) {
      const text = (await files.read(file, MAX_BYTES)) ?? '';
      if (/^-----BEGIN (TRUSTED )?CERTIFICATE-----/m.test(text) && !text.includes('PRIVATE KEY-----')) found.push(file);
    }
  }
  return found;
}
