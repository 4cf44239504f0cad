import { stripVTControlCharacters } from 'node:util';
import type { AgentEvent } from '../../machines/contract/index.js';

const MAX_WARNINGS = 5;
const MAX_QUOTE = 200;

/** A JSON object whose fields are not checked yet. */
export type JsonObject = Record<string, unknown>;

/**
 * Makes the `onLine` of a process that writes one JSON object a line. Any other line is skipped, and the first few
 * are quoted in a `stdout_noise` warning. `parseUsual` is a quicker parser for the lines that it knows.
 */
export function jsonLines(
  onObject: (object: JsonObject) => void,
  emit: (event: AgentEvent) => void,
  parseUsual?: (line: string) => JsonObject | undefined,
): (line: string) => void {
  let warnings = 0;
  return (line) => {
    // A colour code with no line end of its own lands in front of the next object.
    const text = line.startsWith('{') ? line : stripVTControlCharacters(line).trim();
    const object = parseUsual?.(text) ?? parseJsonObject(text);
    if (object) return onObject(object);
    if (text === '' || warnings++ >= MAX_WARNINGS) return;
    const message = `Skipped a line of the agent's output that is not a JSON object: ${quote(text)}`;
    emit({ type: 'warning', data: { code: 'stdout_noise', message } });
  };
}

/** The object that a text holds, or `undefined` if it holds anything else. */
export function parseJsonObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** Cuts between words, because half a secret would not be recognised and redacted. */
function quote(text: string): string {
  return JSON.stringify(text.length <= MAX_QUOTE ? text : text.slice(0, MAX_QUOTE).replace(/\S*$/, '…'));
}
