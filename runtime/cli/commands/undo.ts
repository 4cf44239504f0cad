import { type Command, Option } from 'commander';
import type { Session } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { findSession, idWord, shortId, suggest } from '../ids.js';
import { printPatch } from '../print-patch.js';
import { ago, type Listing, printList } from '../table.js';
import { exactText, jsonLine } from '../terminal-text.js';
import { findStep, type Step, stepsOf } from '../turns/steps.js';
import { refuseQueued } from '../turns/take-session.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';

interface RewindFlags extends CommonFlags {
  files: boolean;
  conversation: boolean;
  force?: boolean;
}

const TURNS: About = {
  summary: "list a session's turns",
  description: "List a session's turns and rewinds, with the ids that diff, rewind and fork take.",
  examples: ['reins turns 3f2a'],
};

const DIFF: About = {
  summary: 'print what a turn changed',
  description: 'Print a patch of what a turn changed, by default the latest. Its session needs --checkpoints.',
  examples: ['reins diff 3f2a', 'reins diff 3f2a 91bc | git apply --reverse'],
};

const REWIND: About = {
  summary: 'go back to just before a turn',
  description:
    'Take the files and the conversation back to just before a turn, by default the latest. The id of a rewind in ' +
    "place of a turn's undoes that rewind. The files go back only in a session with --checkpoints.",
  examples: ['reins rewind 3f2a', 'reins rewind 3f2a 91bc --no-files'],
};

const FORK: About = {
  summary: 'branch a conversation into a new session',
  description: "Branch a session's conversation into a new session, and print its id. They share their files.",
  examples: ['reins fork 3f2a', 'reins chat --session "$(reins fork 3f2a --at 91bc)"'],
};

const TABLE: Listing<Step> = {
  headings: ['ID', 'STATE', 'BEGAN', 'PROMPT'],
  row: ({ id, status, rewound, at, prompt, to = '' }) => [
    shortId(id),
    rewound ? ['rewound', 'yellow'] : status,
    ago(at),
    prompt ?? [`(back to before ${shortId(to)})`, 'dim'],
  ],
  empty: 'It has had no turn.',
};

/** Adds `reins turns`, `reins diff`, `reins rewind` and `reins fork`. */
export function addUndoCommands(program: Command): void {
  define(program, 'turns <session>', TURNS, [jsonOption()]).action((given: string, flags: CommonFlags) =>
    onSession(given, flags, async ({ runtime, screen }, id) =>
      printList(screen, await stepsOf(runtime, id), flags.json, TABLE),
    ),
  );
  define(program, 'diff <session> [turn]', DIFF).action((given: string, turn: string | undefined, flags: CommonFlags) =>
    onSession(given, flags, async ({ runtime, screen, stop }, id) => {
      const found = await (await runtime.viewSession(id)).turn(await findStep(runtime, id, turn));
      printPatch(screen, await stop.race(screen.during('Reading the checkpoints', found.diff())));
    }),
  );
  define(program, 'rewind <session> [turn]', REWIND, [
    new Option('--no-files', 'leave the files as they are'),
    new Option('--no-conversation', 'let the model keep what it knows'),
    new Option('--force', 'overwrite changes from outside the session, which undoing the rewind brings back'),
    jsonOption('write the result as JSON'),
  ]).action((given: string, turn: string | undefined, flags: RewindFlags) =>
    onSession(given, flags, (context, id) => rewind(context, id, turn, flags)),
  );
  define(program, 'fork <session>', FORK, [new Option('--at <turn>', 'branch just before this turn')]).action(
    (given: string, flags: CommonFlags & { at?: string }) =>
      onSession(given, flags, async (context, id) => {
        const at = flags.at === undefined ? undefined : await findStep(context.runtime, id, flags.at);
        const fork = await holding(context, id, 'Forking', (session) => session.fork({ at }));
        context.screen.write(`${fork.id}\n`);
      }),
  );
}

async function rewind(context: Context, id: string, turn: string | undefined, flags: RewindFlags): Promise<void> {
  const { runtime, screen } = context;
  const { files, conversation, force, json } = flags;
  const to = await findStep(runtime, id, turn);
  const made = await holding(context, id, 'Rewinding', (session) => session.rewind(to, { files, conversation, force }));
  if (json) return screen.write(jsonLine(made));
  for (const path of made.paths) screen.print([exactText(path)]);
  screen.note(
    `Went back to before ${shortId(to)}. To undo that: ${suggest(context, `rewind ${idWord(id)} ${idWord(made.id)}`)}`,
  );
}

function onSession(
  given: string,
  flags: CommonFlags,
  act: (context: Context, id: string) => Promise<void>,
): Promise<void> {
  return withRuntime(flags, async (context) => {
    await act(context, (await findSession(context.runtime, given)).id);
    return EXIT.completed;
  });
}

/** Opens a session for one call. Ctrl-C closes it, which undoes a rewind that is under way. */
async function holding<Result>(
  { runtime, screen, stop }: Context,
  id: string,
  label: string,
  call: (session: Session) => Promise<Result>,
): Promise<Result> {
  refuseQueued(await findSession(runtime, id));
  stop.hasAgent = true;
  const work = runtime.openSession(id, { signal: stop.cancel }).then(call);
  return stop.race(screen.during(label, work));
}
