import type { Files } from '../../machines/contract/index.js';
import { type JsonObject, parseJsonObject } from './json-lines.js';

/** A JSON settings file, for an agent that takes one which is missing or broken as empty. */
export async function readSettingsFile(files: Files, path: string, maxBytes?: number): Promise<JsonObject> {
  // `trim` also takes a byte order mark off.
  return parseJsonObject((await files.read(path, maxBytes))?.trim() ?? '') ?? {};
}
