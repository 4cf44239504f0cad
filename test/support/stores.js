import { onTestFinished, test } from 'vitest';
import { Sqlite } from '../../dist/store/sqlite/driver.js';

/**
 * The database that the store's tests run on. It is SQLite unless a suite sets `server`, whose `create()` gives the
 * place of a new store, whose `open(place)` opens one, and whose `connect(place)` is as `outsider`.
 */
export const backend = { server: undefined };

/** A test of what only SQLite has. */
export const sqliteTest = (name, body) => test(name, (context) => (backend.server ? context.skip() : body()));

/** A test of what only a store for several machines has. */
export const serverTest = (name, body) => test(name, (context) => (backend.server ? body() : context.skip()));

const calls = new Set();

/** Resolves, with whether it had to wait, once the calls that are on their way to a server have come back. */
export async function repliesFromServer() {
  return (await Promise.allSettled([...calls])).length > 0;
}

/** What to pass to `createRuntime` for a test's `store`. As with a path, each runtime is a holder of its own. */
export async function storeAt(place = ':memory:') {
  const { server } = backend;
  if (!server || typeof place !== 'string') return place;
  const store = await server.open(place === ':memory:' ? server.create() : place);
  onTestFinished(() => store.close());
  return tracked(store);
}

/** Another program's connection to a store, as a function from a statement to its rows. */
export async function outsider(place) {
  if (backend.server) return backend.server.connect(place);
  const database = new Sqlite(place);
  onTestFinished(() => database.close());
  return async (text) => {
    const statement = database.prepare(text);
    return statement.reader ? statement.all() : statement.run();
  };
}

/** Has another program keep every writer out of a store, until the returned function is called. */
export async function lock(place) {
  const query = await outsider(place);
  await query(backend.server ? 'begin; lock table sessions in exclusive mode' : 'begin immediate');
  return () => query('rollback');
}

function tracked(part) {
  return new Proxy(part, {
    get(_, name) {
      if (['workflows', 'budgets', 'conversations'].includes(name)) return tracked(part[name]);
      return typeof part[name] === 'function' ? (...args) => noting(part[name](...args)) : part[name];
    },
  });
}

function noting(call) {
  const forget = () => calls.delete(call);
  calls.add(call);
  call.then(forget, forget);
  return call;
}
