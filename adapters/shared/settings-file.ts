import { type Files, ReinsError } from '../../machines/contract/index.js';
import { type JsonObject, parseJsonObject } from './json-lines.js';

/** Refuses a file that an agent would skip in silence, together with the restrictions in it. The text may be secret, so it is not quoted. */
export function brokenSettings(path: string, format: string): ReinsError {
  return new ReinsError('invalid_options', `${path} is not ${format}, so its settings cannot be kept to. Correct it.`);
}

/** A JSON file that a person writes. One that is missing or blank is empty. */
export async function readSettingsFile(files: Files, path: string, maxBytes?: number): Promise<JsonObject> {
  const settings = await readJsonObject(files, path, maxBytes);
  if (settings) return settings;
  throw brokenSettings(path, 'a JSON object without comments or trailing commas');
}

/** A JSON file that an agent writes, and starts afresh when it is broken. */
export async function readStateFile(files: Files, path: string, maxBytes?: number): Promise<JsonObject> {
  return (await readJsonObject(files, path, maxBytes)) ?? {};
}

async function readJsonObject(files: Files, path: string, maxBytes?: number): Promise<JsonObject | undefined> {
  // `trim` also takes a byte order mark off.
  return parseJsonObject((await files.read(path, maxBytes))?.trim() || '{}');
}
