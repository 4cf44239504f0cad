import type { ClientRequest } from 'node:http';
import http from 'node:http';
import https from 'node:https';
import { syncBuiltinESMExports } from 'node:module';

/** Has each HTTP request to a matching address wait for `permit`, and fail if that rejects. Nothing of it is sent meanwhile. */
export function holdRequests(address: RegExp, permit: () => Promise<void>): void {
  const { fetch } = globalThis;
  globalThis.fetch = async (input, init) => {
    if (address.test(input instanceof Request ? input.url : String(input))) await permit();
    return fetch(input, init);
  };
  for (const client of [http, https]) {
    const { request } = client;
    client.request = (...args: unknown[]) => {
      const made: ClientRequest = Reflect.apply(request, client, args);
      if (address.test(made.path)) holdBody(made, permit());
      return made;
    };
  }
  syncBuiltinESMExports();
}

/** The headers go out with the first of the body. */
function holdBody(request: ClientRequest, permitted: Promise<void>): void {
  const { write, end } = request;
  const isPermitted = permitted.then(
    () => true,
    (error: Error) => void request.destroy(error),
  );
  const later = (method: typeof write | typeof end, args: unknown[]): void =>
    void isPermitted.then((goesOn) => goesOn && Reflect.apply(method, request, args));
  request.write = (...args: unknown[]) => {
    later(write, args);
    return true;
  };
  request.end = (...args: unknown[]) => {
    later(end, args);
    return request;
  };
}
