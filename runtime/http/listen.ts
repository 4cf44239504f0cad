import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { z } from 'zod';
import { ReinsError } from '../index.js';
import { check } from './errors.js';
import type { Handler } from './handler.js';

/** Where to listen. */
export interface ListenOptions {
  /** Default: any that is free. */
  port?: number | undefined;
  /** Default: `127.0.0.1`. */
  host?: string | undefined;
}

/** A listening server. */
export interface Listener extends AsyncDisposable {
  /** Such as `http://127.0.0.1:7346`. */
  readonly url: string;
  /** Stops listening, and drops the open connections. Turns go on. */
  close(): Promise<void>;
}

const listenOptions = z.strictObject({
  port: z.int().min(0).max(65_535).default(0),
  host: z.string().min(1).default('127.0.0.1'),
});

/** Serves a handler with Node's own HTTP server. */
export async function listen(handler: Pick<Handler, 'fetch'>, options: ListenOptions = {}): Promise<Listener> {
  const { port, host } = check(listenOptions, options, 'listen options');
  const server = createServer(
    getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
  );
  await once(server.listen(port, host), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const reason = cause.code === 'EADDRINUSE' ? 'it is in use' : cause.code;
    const message = `Port ${port} of ${host} cannot be opened (${reason}). Choose another.`;
    throw new ReinsError('invalid_options', message, { cause });
  });
  const bound = server.address() as AddressInfo;
  const address = bound.address.replace(/^(0\.0\.0\.0|::)$/, '127.0.0.1');
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${bound.port}`,
    close,
    [Symbol.asyncDispose]: close,
  };
}
