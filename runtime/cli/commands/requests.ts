import { type Command, Option } from 'commander';
import { showRequest } from '../asking/show-request.js';
import { EXIT } from '../exit-codes.js';
import { findSession, idWord, shortId } from '../ids.js';
import type { Span } from '../screen.js';
import { printList } from '../table.js';
import { describeRequest } from '../turns/describe-call.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';

interface Flags extends CommonFlags {
  session?: string;
  full?: boolean;
}

const ABOUT: About = {
  summary: 'list the approvals and questions that wait',
  description:
    'List the approvals and questions that wait for a response, the oldest first. A parked one has outlived its ' +
    'process, and can still be answered.',
  examples: ['reins requests', 'reins requests --session 3f2a --full', 'reins requests --json'],
};

/** Adds `reins requests`. */
export function addRequestsCommand(program: Command): void {
  define(program, 'requests', ABOUT, [
    new Option('--session <id>', "only this session's"),
    new Option('--full', 'show the whole command, diff or question'),
    jsonOption(),
  ]).action((flags: Flags) => withRuntime(flags, (context) => list(context, flags)));
}

async function list({ runtime, screen }: Context, { session, full, json }: Flags): Promise<number> {
  const sessionId = session === undefined ? undefined : (await findSession(runtime, session)).id;
  const requests = await runtime.listRequests({ sessionId });
  if (full && !json && requests.length > 0) {
    const print = (...line: Span): void => screen.print(line);
    for (const [index, request] of requests.entries()) {
      print(
        `${index ? '\n' : ''}${idWord(request.id)} · ${request.status} · session ${idWord(request.sessionId)}`,
        'dim',
      );
      showRequest(request, print);
    }
    return EXIT.completed;
  }
  const folders = new Map((await runtime.listSessions({ needsInput: true })).map(({ id, cwd }) => [id, cwd]));
  printList(screen, requests, json, {
    headings: ['ID', 'SESSION', 'STATUS', 'ASKS'],
    row: (request) => [
      shortId(request.id),
      shortId(request.sessionId),
      request.status,
      describeRequest(request, folders.get(request.sessionId) ?? '.'),
    ],
    empty: 'No requests are waiting.',
  });
  return EXIT.completed;
}
