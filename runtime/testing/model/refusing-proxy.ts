import { createServer, type RequestListener, type Server } from 'node:http';

/**
 * Makes a server that passes its own requests to `listener` and is also an HTTP proxy that forwards nothing.
 * `onAttempt` gets each request that was meant for somewhere else, as its method and target.
 */
export function createRefusingProxy(listener: RequestListener, onAttempt: (attempt: string) => void): Server {
  const server = createServer((request, response) => {
    // Only a request to a proxy has a whole URL as its target.
    if (request.url?.startsWith('/')) return listener(request, response);
    onAttempt(`${request.method} ${request.url}`);
    response.writeHead(403).end();
  });
  return server.on('connect', (request, socket) => {
    onAttempt(`CONNECT ${request.url}`);
    socket.on('error', () => socket.destroy()).end('HTTP/1.1 403 Forbidden\r\n\r\n', () => socket.destroy());
  });
}
