import type { Command } from 'commander';
import { KEYS } from '../chat/help.js';
import type { SessionFlags } from '../turns/take-session.js';
import { withRuntime } from '../with-runtime.js';
import { type BudgetFlags, budgetOf, budgetOptions } from './budget-flags.js';
import { type About, checkAuth, define, MODES_HELP, sessionOptions } from './define.js';

const ABOUT: About = {
  summary: 'talk with an agent',
  description:
    'Talk with an agent, in a new session or an earlier one. With no terminal, each line of stdin is a prompt.',
  notes: `${KEYS}\n\n${MODES_HELP}`,
  examples: [
    'reins chat claude',
    'reins chat codex --worktree --permissions allow-edits',
    'reins chat --continue',
    'reins chat --session 3f2a',
  ],
};

/** Adds `reins chat`. */
export function addChatCommand(program: Command): void {
  define(program, 'chat [agent]', ABOUT, [...sessionOptions(), ...budgetOptions('the session')])
    .hook('preAction', checkAuth)
    .action((agent: string | undefined, flags: SessionFlags & BudgetFlags) =>
      withRuntime(flags, async (context) =>
        (await import('../chat/chat.js')).chat(context, agent, flags, budgetOf(flags)),
      ),
    );
}
