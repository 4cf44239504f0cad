import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocketServer } from 'ws';
import { ReinsError } from '../index.js';
import { PAGE, PAGE_HEADERS } from './page.js';

/** A viewer that is this far behind is dropped. Reloading the page catches it up. */
const MAX_UNSENT_BYTES = 64 << 20;
/** How long a viewer may take to answer the relay's goodbye. */
const CLOSE_MS = 1_000;

/** A page and a WebSocket on loopback, for those who have its token. Viewers only listen. */
interface Relay {
  url: string;
  /** Redirects to `url`, once. A browser is started with this, since other users can read a command line. */
  launchUrl: string;
  viewed: Promise<void>;
  send(message: string): void;
  close(): Promise<void>;
}

/** Starts a relay. Each viewer first gets what `backlog` returns. */
export async function startRelay(port: number, backlog: () => string[]): Promise<Relay> {
  const [path, launchPath] = [secretPath(), secretPath()];
  let launched = false;
  const server = createServer((request, response) => {
    if (asksFor(request, path)) response.writeHead(200, PAGE_HEADERS).end(PAGE);
    else if (launched || !asksFor(request, launchPath)) response.writeHead(403).end('The token is missing or wrong.\n');
    else {
      launched = true;
      response.writeHead(302, { location: path }).end();
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw ReinsError.wrap(error, 'invalid_options', `The inspector cannot listen on port ${port}`);
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const sockets = new WebSocketServer({
    server,
    maxPayload: 1024,
    // A browser names the page that opens a socket. The relay's own may be reached through a forwarded port.
    verifyClient: ({ req }: { req: IncomingMessage }) =>
      asksFor(req, path) && [undefined, `http://${req.headers.host}`].includes(req.headers.origin),
  });
  const viewed = new Promise<void>((resolve) => {
    sockets.on('connection', (socket) => {
      socket.on('error', () => socket.terminate());
      for (const message of backlog()) socket.send(message);
      resolve();
    });
  });

  return {
    url: origin + path,
    launchUrl: origin + launchPath,
    viewed,
    send(message) {
      for (const socket of sockets.clients) {
        if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
        else socket.send(message);
      }
    },
    close() {
      sockets.close();
      for (const socket of sockets.clients) {
        socket.close();
        setTimeout(() => socket.terminate(), CLOSE_MS).unref();
      }
      return new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
    },
  };
}

function secretPath(): string {
  return `/?token=${randomBytes(24).toString('hex')}`;
}

function asksFor({ url = '' }: IncomingMessage, path: string): boolean {
  const [given, wanted] = [Buffer.from(url), Buffer.from(path)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}
