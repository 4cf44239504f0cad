import page from '#embedded/console';
import type { Handler } from '../http/index.js';

/** By path: the file, and its type. */
const FILES: Record<string, [string, string]> = {
  '/': ['index.html', 'text/html'],
  '/main.js': ['main.js', 'text/javascript'],
  '/elk.js': ['elk.js', 'text/javascript'],
  '/main.css': ['main.css', 'text/css'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
  '/licenses.txt': ['licenses.txt', 'text/plain'],
};

/** The page renders no text as markup. Were it to, the browser would still run nothing and fetch nothing for it. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'cache-control': 'no-cache',
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
};

/** Serves the console at `/`, in front of an API. Its files hold no data, and so need no token. */
export function withConsole(handler: Handler): Handler {
  const files = new Map(
    Object.entries(FILES).map(([path, [name, type]]) => {
      const text = page[name] as string;
      const body = path === '/' ? text.replace('{basePath}', handler.basePath) : text;
      return [path, { body, headers: { ...HEADERS, 'content-type': `${type}; charset=utf-8` } }];
    }),
  );
  return {
    ...handler,
    async fetch(request) {
      const file = files.get(new URL(request.url).pathname);
      if (!file || !['GET', 'HEAD'].includes(request.method)) return handler.fetch(request);
      return new Response(request.method === 'GET' ? file.body : null, { headers: file.headers });
    },
  };
}

/** A link that opens the console signed in. The token is in the fragment, which a browser sends to no server. */
export function consoleLink(url: string, token?: string): string {
  return `${url.replace(/\/$/, '')}/${token === undefined ? '' : `#token=${encodeURIComponent(token)}`}`;
}
