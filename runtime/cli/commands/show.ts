import { type Command, Option } from 'commander';
import { ASK_KIND } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { findSession } from '../ids.js';
import { tildePath } from '../table.js';
import { jsonLine } from '../terminal-text.js';
import { TranscriptPrinter } from '../turns/transcript-printer.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';

interface Flags extends CommonFlags {
  follow?: boolean;
  full?: boolean;
}

const ABOUT: About = {
  summary: "print a session's transcript",
  description: "Print a session's prompts, messages, tool calls and decisions, whoever has it open.",
  examples: ['reins show 3f2a', 'reins show 3f2a --follow', 'reins show 3f2a --full | less'],
};

/** Adds `reins show`. */
export function addShowCommand(program: Command): void {
  define(program, 'show <session>', ABOUT, [
    new Option('-f, --follow', 'go on until the session closes'),
    new Option('--full', "include tools' output and diffs"),
    jsonOption("write the transcript's rows as a JSON array; with --follow, every event, one a line"),
  ]).action((id: string, flags: Flags) => withRuntime(flags, (context) => show(context, id, flags)));
}

async function show({ runtime, screen, stop }: Context, given: string, flags: Flags): Promise<number> {
  const { follow = false, full = false, json } = flags;
  const { id, agent, kind, cwd } = await findSession(runtime, given);
  const session = await runtime.viewSession(id);
  if (json && !follow) {
    screen.write(jsonLine(await session.transcript()));
    return EXIT.completed;
  }
  const isAsk = kind === ASK_KIND;
  if (!json) screen.note(isAsk ? "A program's question" : `${agent} · ${tildePath(cwd)}`, 'dim');
  const last = follow ? Number.POSITIVE_INFINITY : await session.lastSeq();
  const printer = new TranscriptPrinter(screen, { workspace: cwd, follow, full, isAsk });
  stop.cancel.throwIfAborted();
  // Every command would wait for RxJS to load, were its operators used here.
  const events = session.events();
  stop.cancel.addEventListener('abort', () => void events.return?.());
  for await (const event of events) {
    if (json) screen.write(jsonLine(event));
    else printer.print(event);
    if (event.seq >= last) break;
  }
  printer.finish();
  return EXIT.completed;
}
