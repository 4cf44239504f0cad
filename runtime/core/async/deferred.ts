/** A promise with its means of settling, as `Promise.withResolvers` gives from Node 22 on. */
export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** Makes a `Deferred`. Its rejection may go unobserved. */
export function deferred<T = void>(): Deferred<T> {
  const settlers = {} as Omit<Deferred<T>, 'promise'>;
  const promise = new Promise<T>((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  promise.catch(() => {});
  return { promise, ...settlers };
}
