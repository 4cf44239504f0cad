import { realpath } from 'node:fs/promises';
import { createRuntime, isTerminal, type PermissionMode, ReinsError, type Runtime } from '../index.js';
import type { OpenInspector } from '../inspect/index.js';
import { defaultStore } from './default-store.js';
import { EventPrinter } from './event-printer.js';
import { EXIT } from './exit-codes.js';
import { startInspecting, stopInspecting } from './inspecting.js';
import { reportDenials } from './report-denials.js';
import { reportError } from './report-error.js';
import { reportOutcome } from './report-outcome.js';
import { RequestDesk } from './request-desk.js';
import { Screen } from './screen.js';
import { Stop } from './stop.js';
import { jsonLine } from './terminal-text.js';

/** The options of `reins run`. */
export interface RunFlags {
  cwd?: string;
  permissions: PermissionMode;
  auth?: 'subscription' | 'inherit';
  model?: string;
  store?: string;
  json?: boolean;
  inspect?: boolean;
}

/** Runs one turn in a new session, and resolves with the exit code once every process has ended. */
export async function runTurn(agent: string, prompt: string, flags: RunFlags): Promise<number> {
  const screen = new Screen();
  const stop = new Stop(screen);
  let runtime: Runtime | undefined;
  let inspector: OpenInspector | undefined;
  let code: number;
  try {
    inspector = flags.inspect ? await startInspecting(screen) : undefined;
    runtime = await createRuntime({ store: flags.store ?? (await defaultStore()), inspect: inspector?.inspect });
    code = await converse(runtime, { agent, prompt, flags, screen, stop });
  } catch (error) {
    if (!(error instanceof ReinsError)) throw error;
    if (!stop.cancel.aborted) reportError(screen, error);
    code = error.code === 'invalid_options' || error.code === 'unknown_agent' ? EXIT.usage : EXIT.failed;
  } finally {
    await runtime?.close();
  }
  const exitCode = stop.exitCode ?? code;
  if (inspector) await stopInspecting(inspector, screen, stop);
  return exitCode;
}

interface Task {
  agent: string;
  prompt: string;
  flags: RunFlags;
  screen: Screen;
  stop: Stop;
}

async function converse(runtime: Runtime, { agent, prompt, flags, screen, stop }: Task): Promise<number> {
  const { cwd = '.', permissions, auth, model, json } = flags;
  const began = Date.now();
  const session = await runtime.startSession({ agent, cwd, permissions, auth, model, signal: stop.cancel });
  stop.force.addEventListener('abort', () => void session.close({ force: true }));
  const workspace = await realpath(cwd);
  const printer = new EventPrinter(screen, workspace);
  const desk = new RequestDesk(runtime, screen, stop);
  if (!json) screen.note(`${agent} · ${permissions} · ${workspace}`, 'dim');

  const turn = await session.send(prompt, { signal: stop.cancel });
  // One loop prints and asks, so nothing is written over an open prompt: later events wait in the journal.
  for await (const event of session.events()) {
    if (json) screen.write(jsonLine(event));
    else printer.print(event);
    if (event.type === 'request.created') await desk.attend(event.data);
    if (isTerminal(event)) await session.close({ force: true });
  }

  const outcome = await turn.outcome();
  if (!json) reportOutcome(screen, outcome, session.id, Date.now() - began);
  // Under `read-only` nothing is asked. In the other modes, a denial on a terminal was the person's own.
  const denied = screen.canAsk && permissions !== 'read-only' ? [] : outcome.denied;
  await reportDenials(screen, { denied, unanswered: desk.unanswered, permissions, workspace });
  if (outcome.error && !stop.cancel.aborted) reportError(screen, outcome.error);
  if (outcome.status !== 'completed') return EXIT.failed;
  return denied.length + desk.unanswered.length > 0 ? EXIT.denied : EXIT.completed;
}
