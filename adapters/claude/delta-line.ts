import type { JsonObject } from '../shared/json-lines.js';

/** A longer line gains nothing, and could take the pattern past its stack. */
const MAX_LENGTH = 1_000;

const DELTA_LINE = new RegExp(
  String.raw`^\{"type":"stream_event","event":\{"type":"content_block_delta","index":(0|[1-9]\d?),` +
    String.raw`"delta":\{"type":"(?:(text)_delta","text|(thinking)_delta","thinking|input_json_delta","partial_json)":` +
    String.raw`("[^"\\\0-\x1f]*(?:\\["\\/bfnrt][^"\\\0-\x1f]*)*")\}\},` +
    String.raw`"session_id":"([\w-]*)","parent_tool_use_id":null,"uuid":"([\w-]*)","api_message_id":"([\w-]*)"\}$`,
);

/**
 * What `JSON.parse` makes of a delta's line as Claude Code writes it, or `undefined` for any other line. Nearly every line
 * is one, and parsing them whole was the largest cost of a delta.
 */
export function parseDeltaLine(line: string): JsonObject | undefined {
  const match = line.length <= MAX_LENGTH && DELTA_LINE.exec(line);
  if (!match) return undefined;
  const text: string = JSON.parse(match[4] as string);
  const delta = match[2]
    ? { type: 'text_delta', text }
    : match[3]
      ? { type: 'thinking_delta', thinking: text }
      : { type: 'input_json_delta', partial_json: text };
  return {
    type: 'stream_event',
    event: { type: 'content_block_delta', index: Number(match[1]), delta },
    session_id: match[5],
    parent_tool_use_id: null,
    uuid: match[6],
    api_message_id: match[7],
  };
}
