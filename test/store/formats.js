// Each fixture is a store of one format, and its JSON is what the release that wrote it read from it.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newStore } from '../support/puppet.js';
import { backend, outsider } from '../support/stores.js';

const SCHEMAS = { 1: 'format_one', 2: 'format_two' };

const fixture = (format, ending) =>
  join(import.meta.dirname, `fixtures/format-${format}${backend.server ? '-postgres' : ''}.${ending}`);

/** What the fixture of a format holds. */
export const heldIn = (format) => JSON.parse(readFileSync(fixture(format, 'json'), 'utf8'));

/** A new store with all that the fixture of a format holds. */
export async function copyOfFormat(format) {
  const store = newStore();
  if (!backend.server) copyFileSync(fixture(format, 'sqlite'), store);
  else await (await outsider(store))(readFileSync(fixture(format, 'sql'), 'utf8').replaceAll(SCHEMAS[format], store));
  return store;
}
