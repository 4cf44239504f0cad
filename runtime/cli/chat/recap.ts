import type { TranscriptRow } from '../../index.js';
import { paint, type Screen, wrap } from '../screen.js';
import { summary } from '../terminal-text.js';
import { describeCall } from '../turns/describe-call.js';
import type { Printing } from './chat-printer.js';

const TURNS = 3;
const LINES_PER_PROMPT = 6;
const LINES_PER_ANSWER = 20;

/** Shows the last turns of a conversation that goes on. It is no result, so it goes to stderr. */
export function showRecap(screen: Screen, rows: TranscriptRow[], printing: Printing): void {
  const prompts = rows.filter((row) => row.type === 'prompt');
  const dim = (text: string): string => paint(process.stderr, [text, 'dim']);
  const left = (count: number, what: string): string[] =>
    count > 0 ? [dim(`… ${count} ${what}${count > 1 ? 's' : ''}${printing.seeAll ? `: ${printing.seeAll}` : ''}`)] : [];
  const lines = left(prompts.length - TURNS, 'earlier turn');
  for (const { turnId, text, origin } of prompts.slice(-TURNS)) {
    const said = origin ? [] : wrap(text, screen.width - 3).split('\n');
    const answer = answerOf(
      rows.filter((row) => row.turnId === turnId),
      screen.width - 1,
      printing,
    );
    lines.push(
      ...said.slice(0, LINES_PER_PROMPT).map((line, at) => paint(process.stderr, [(at ? '  ' : '> ') + line, 'bold'])),
      ...left(said.length - LINES_PER_PROMPT, 'more line'),
      ...(origin ? [] : ['']),
      ...left(answer.length - LINES_PER_ANSWER, 'earlier line'),
      ...answer.slice(-LINES_PER_ANSWER),
      '',
    );
  }
  if (lines.length > 0) screen.printPainted(lines, process.stderr);
}

/** A turn's work in brief, with a blank line around each message. */
function answerOf(rows: TranscriptRow[], width: number, { workspace, markdown }: Printing): string[] {
  const lines: string[] = [];
  let wasMessage = false;
  for (const row of rows) {
    const line = (...span: Parameters<typeof paint>[1]): string[] => [paint(process.stderr, span)];
    let added: string[] = [];
    if (row.type === 'message') added = markdown?.renderMarkdown(row.text, width) ?? wrap(row.text, width).split('\n');
    else if (row.type === 'tool') added = line(`• ${describeCall(row.name, row.action, workspace)}`, 'cyan');
    else if (row.type === 'steer')
      added = line(`> ${summary(row.text)}${row.status ? ` (${row.status})` : ''}`, 'bold');
    else if (row.type === 'end' && row.status !== 'completed') added = line(`(${row.status})`, 'yellow');
    if (added.length === 0) continue;
    if (lines.length > 0 && (wasMessage || row.type === 'message')) lines.push('');
    for (const text of added) lines.push(text);
    wasMessage = row.type === 'message';
  }
  return lines;
}
