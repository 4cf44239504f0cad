import type { AgentEventData } from '../../machines/contract/index.js';
import { OutputMeta, RawOutput, type ToolCall } from './frames.js';

/** What a finished call gave. */
export type ToolOutput = Pick<AgentEventData['tool.completed'], 'output' | 'structuredContent' | '_meta'>;

/** A command may print for ever, so only this many of its last characters are kept for its result. */
const MAX_PRINTED = 1024 * 1024;

/** The progress that one piece of a call reports. */
export function progressIn(piece: ToolCall): string {
  return textOf(piece) || printedIn(piece) || (OutputMeta.parse(piece._meta).mcp_output_delta?.data ?? '');
}

/** All that a command has printed, with what this piece adds. */
export function addPrinted(before: string, piece: ToolCall): string {
  const all = before + printedIn(piece);
  return all.length > MAX_PRINTED ? all.slice(-MAX_PRINTED).replace(/^[\udc00-\udfff]/, '') : all;
}

/** A call's result. The protocol lets an agent put it in the content, in a terminal, or in raw output of any shape. */
export function outputOf(call: ToolCall, printed: string): ToolOutput {
  if (typeof call.rawOutput === 'string') return { output: call.rawOutput };
  const raw = RawOutput.parse(call.rawOutput);
  const { content, structuredContent = null, _meta } = raw.result ?? raw;
  const texts = [
    textOf(call),
    raw.output,
    printed,
    [raw.stdout, raw.stderr].filter(Boolean).join('\n'),
    content?.map(({ type, text }) => text ?? `[${type}]`).join('\n'),
    raw.error,
  ];
  return {
    output: texts.find(Boolean) ?? '',
    ...(structuredContent !== null && { structuredContent }),
    ...(_meta && { _meta }),
  };
}

function textOf({ content }: ToolCall): string {
  return (content ?? []).flatMap((item) => item.content?.text ?? []).join('\n');
}

function printedIn({ _meta }: ToolCall): string {
  const { terminal_output: chunk, terminal_output_delta: delta } = OutputMeta.parse(_meta);
  return (delta ?? chunk)?.data ?? '';
}
