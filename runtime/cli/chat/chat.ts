import { type Budget, ReinsError, type Turn } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { idWord, suggest } from '../ids.js';
import { reportError } from '../report-error.js';
import { canLayOut } from '../screen.js';
import { describeOutcome } from '../turns/describe-outcome.js';
import { giveBack, type SessionFlags, type Taken, takeSession, whereToFind } from '../turns/take-session.js';
import type { Context } from '../with-runtime.js';
import { ChatPrinter, type Printing } from './chat-printer.js';
import { Composer } from './composer.js';
import { pipedPrompts } from './piped-prompts.js';
import { showRecap } from './recap.js';

/** A chat that has its session. It has a composer if it has a terminal. */
interface Chat extends Context {
  taken: Taken;
  printing: Printing;
  composer?: Composer;
}

/** Talks with an agent until the person leaves or stdin ends, and gives the exit code. */
export async function chat(
  context: Context,
  agent: string | undefined,
  flags: SessionFlags,
  budget?: Budget,
): Promise<number> {
  const composer = context.screen.canAsk ? new Composer(context) : undefined;
  const isKept = flags.store !== ':memory:';
  let taken: Taken;
  let ended: { code: number; turns: number };
  try {
    const markdown = canLayOut(process.stdout) ? await import('./markdown-stream.js') : undefined;
    taken = await takeSession({ ...context, keyboard: composer }, agent, flags, 'text', budget);
    const seeAll = isKept ? suggest(context, `show ${idWord(taken.session.id)} --full`) : undefined;
    ended = await talk({ ...context, taken, composer, printing: { workspace: taken.session.cwd, markdown, seeAll } });
  } finally {
    composer?.close();
  }
  if (ended.turns === 0) await giveBack(context, taken);
  if ((ended.turns > 0 || !taken.isNew) && isKept) context.screen.note(whereToFind(context, taken, 'chat'), 'dim');
  return ended.code;
}

async function talk(chat: Chat): Promise<{ code: number; turns: number }> {
  const { stop, taken, composer } = chat;
  let turns = 0;
  let code: number = EXIT.completed;
  for await (const begin of beginnings(chat)) {
    turns += 1;
    const result = await converse(chat, begin);
    const isOver = ['retired', 'closing', 'closed'].includes(taken.session.status.state);
    // A person has seen each failure and gone on. A script has not.
    if (isOver || (!composer && result !== EXIT.completed)) code = isOver ? EXIT.failed : result;
    if (composer) stop.carryOn();
    if (code === EXIT.failed || stop.cancel.aborted) break;
  }
  return { code, turns };
}

type Begin = () => Promise<Turn | undefined>;

/** What begins each turn: the response to a request that was left open last time, and then each prompt. */
async function* beginnings(chat: Chat): AsyncGenerator<Begin> {
  const { runtime, screen, taken, composer, printing } = chat;
  const { session, watcher } = taken;
  if (composer) {
    screen.explain('Ctrl-D leaves · /help lists the keys\n', 'dim');
    const rows = (await session.transcript()).filter(({ parentToolCallId, rewound }) => !parentToolCallId && !rewound);
    composer.remember(rows.flatMap((row) => ((row.type === 'prompt' || row.type === 'steer') && row.text) || []));
    showRecap(screen, rows, printing);
    const [parked] = await runtime.listRequests({ sessionId: session.id, status: 'parked' });
    if (parked) screen.explain('This was left unanswered. Esc skips it.', 'yellow');
    if (parked) yield () => watcher.attend(parked);
  }
  for await (const prompt of composer?.prompts() ?? pipedPrompts(chat)) {
    // A response from elsewhere to a parked request may have begun a turn.
    yield () => session.send(prompt, { signal: chat.stop.cancel, whenBusy: 'queue' });
  }
}

async function converse({ screen, stop, taken, printing, composer }: Chat, begin: Begin): Promise<number> {
  const { cancel } = stop;
  const printer = new ChatPrinter(screen, printing);
  let turn: Turn | undefined;
  // What was queued counted on this turn's work, so the person gets it back. What they enter from now on does not.
  const giveUp = (): void => {
    composer?.takeBack();
    turn?.cancel().catch(() => {});
  };
  cancel.addEventListener('abort', giveUp);
  try {
    turn = await begin();
    if (!turn) return EXIT.completed;
    const began = performance.now();
    if (cancel.aborted) giveUp();
    else composer?.follow(turn, () => printer.preview);
    if (composer) screen.note('');
    await taken.watcher.watch(turn.id, printer);
    const outcome = await turn.outcome();
    await composer?.unfollow();
    if (outcome.status !== 'completed' && !cancel.aborted) composer?.takeBack();
    screen.explain(`\n${describeOutcome(outcome, performance.now() - began)}`, 'dim');
    return await taken.watcher.conclude(outcome);
  } catch (error) {
    if (!(error instanceof ReinsError)) throw error;
    if (!cancel.aborted) reportError(screen, error);
    composer?.takeBack();
    return EXIT.failed;
  } finally {
    cancel.removeEventListener('abort', giveUp);
    screen.note('');
  }
}
