import { createServer, type RequestListener, type Server } from 'node:http';
import { type SecureContext, TLSSocket } from 'node:tls';

/**
 * Makes a server that passes its own requests to `listener` and is also an HTTP proxy that forwards nothing.
 * `listener` also gets the HTTPS requests for the targets in `answered`, such as `example.com:443`.
 * `onAttempt` gets each request that was meant for somewhere else, as its method and target.
 */
export function createRefusingProxy(
  listener: RequestListener,
  answered: ReadonlyMap<string, SecureContext>,
  onAttempt: (attempt: string) => void,
): Server {
  const server = createServer((request, response) => {
    // Only a request to a proxy has a whole URL as its target.
    if (request.url?.startsWith('/')) return listener(request, response);
    onAttempt(`${request.method} ${request.url}`);
    response.writeHead(403).end();
  });
  return server.on('connect', (request, socket) => {
    socket.on('error', () => socket.destroy());
    const secureContext = answered.get(request.url ?? '');
    if (secureContext) {
      socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      server.emit('connection', new TLSSocket(socket, { isServer: true, secureContext }));
      return;
    }
    onAttempt(`CONNECT ${request.url}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n', () => socket.destroy());
  });
}
