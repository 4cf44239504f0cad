import type { Command } from 'commander';
import { ReinsError } from '../../index.js';
import { readPrompts } from '../asking/read-prompts.js';
import { EXIT } from '../exit-codes.js';
import { reportError } from '../report-error.js';
import { summary } from '../terminal-text.js';
import { describeOutcome } from '../turns/describe-outcome.js';
import { giveBack, type SessionFlags, type Taken, takeSession, whereToFind } from '../turns/take-session.js';
import { type Context, withRuntime } from '../with-runtime.js';
import { type BudgetFlags, budgetOf, budgetOptions } from './budget-flags.js';
import { type About, checkAuth, define, MODES_HELP, sessionOptions } from './define.js';

const KEYS = `Keys:
  Enter      send; after a \\ it starts another line
  Up, Down   go through what you have typed
  Ctrl-C     cancel the turn, or drop what you are typing
  Ctrl-D     leave, as /exit does`;

const ABOUT: About = {
  summary: 'talk with an agent',
  description:
    'Talk with an agent, in a new session or an earlier one. With no terminal, each line of stdin is a prompt.',
  notes: `${KEYS}\n\n${MODES_HELP}`,
  examples: ['reins chat claude', 'reins chat codex --worktree --permissions allow-edits', 'reins chat --session 3f2a'],
};

/** Adds `reins chat`. */
export function addChatCommand(program: Command): void {
  define(program, 'chat [agent]', ABOUT, [...sessionOptions(), ...budgetOptions('the session')])
    .hook('preAction', checkAuth)
    .action((agent: string | undefined, flags: SessionFlags & BudgetFlags) =>
      withRuntime(flags, (context) => chat(context, agent, flags)),
    );
}

async function chat(context: Context, agent: string | undefined, flags: SessionFlags & BudgetFlags): Promise<number> {
  const { screen, stop } = context;
  const taken = await takeSession(context, agent, flags, 'text', budgetOf(flags));
  if (screen.canAsk) await greet(context, taken);
  let turns = 0;
  let code: number = EXIT.completed;
  for await (const prompt of readPrompts(context)) {
    if (prompt === '/exit' || prompt === '/quit') break;
    if (prompt === '/help') {
      screen.note(`${KEYS}\n`, 'dim');
      continue;
    }
    turns += 1;
    const result = await converse(context, taken, prompt);
    const isOver = ['retired', 'closing', 'closed'].includes(taken.session.status.state);
    // A person has seen each failure and gone on. A script has not.
    if (isOver || (!screen.canAsk && result !== EXIT.completed)) code = isOver ? EXIT.failed : result;
    if (screen.canAsk) stop.carryOn();
    if (code === EXIT.failed || stop.cancel.aborted) break;
  }
  if (turns === 0) await giveBack(context, taken);
  if ((turns > 0 || !taken.isNew) && flags.store !== ':memory:')
    screen.note(whereToFind(context, taken, 'chat'), 'dim');
  return code;
}

/** Recalls where an earlier conversation stood. */
async function greet({ screen }: Context, { session }: Taken): Promise<void> {
  screen.note('Ctrl-D leaves · /help lists the keys\n', 'dim');
  const rows = (await session.transcript()).filter(({ parentToolCallId }) => !parentToolCallId);
  const last = rows.findLast((row) => row.type === 'prompt');
  if (last?.type !== 'prompt') return;
  const answer = rows.findLast((row) => row.type === 'message' && row.turnId === last.turnId);
  screen.explain(`> ${summary(last.text)}\n${answer?.type === 'message' ? `${summary(answer.text)}\n` : ''}`, 'dim');
}

async function converse({ screen, stop }: Context, { session, watcher }: Taken, prompt: string): Promise<number> {
  const began = performance.now();
  try {
    const turn = await session.send(prompt, { signal: stop.cancel });
    if (screen.canAsk) screen.note('');
    await watcher.watch(turn.id);
    const outcome = await turn.outcome();
    screen.note(`\n${describeOutcome(outcome, performance.now() - began)}`, 'dim');
    return await watcher.conclude(outcome);
  } catch (error) {
    if (!(error instanceof ReinsError)) throw error;
    if (!stop.cancel.aborted) reportError(screen, error);
    return EXIT.failed;
  } finally {
    screen.note('');
  }
}
