import { ASK_KIND, type Request, type SessionInfo, type WorkflowView } from '../../index.js';
import { stateOf } from '../commands/sessions.js';
import { EXIT } from '../exit-codes.js';
import { idWord, shortId, suggest } from '../ids.js';
import { reword } from '../report-error.js';
import type { Screen, Span } from '../screen.js';
import { ago, type Listing, printTable, processOf } from '../table.js';
import { exactText, jsonLine } from '../terminal-text.js';
import { describeRequest } from '../turns/describe-call.js';
import { describeUsage } from '../turns/describe-outcome.js';
import type { CommonFlags, Context } from '../with-runtime.js';
import { describeState, describeTimer, statusOf } from './describe-workflow.js';
import { readWorkflow, type WorkflowReport } from './read-workflow.js';

const LABEL_WIDTH = 10;

const STEPS: Omit<Listing<SessionInfo>, 'empty'> = {
  headings: ['SESSION', 'AGENT', 'STATE', 'USAGE'],
  row: (info) => [
    shortId(info.id),
    info.kind === ASK_KIND ? '(a person)' : info.agent,
    stateOf(info),
    (info.usage && describeUsage(info.usage)) || '-',
  ],
};

/** Prints where a workflow stands. */
export async function showWorkflow(context: Context, workflow: WorkflowView, { json }: CommonFlags): Promise<number> {
  const { runtime, screen } = context;
  const report = await readWorkflow(runtime, workflow);
  if (json) {
    screen.write(jsonLine(report));
    return EXIT.completed;
  }
  const { id, machine, owner, live, state, createdAt, updatedAt, timers, sessions, requests } = report;
  printField(screen, 'Workflow', id, 'bold');
  printField(screen, 'Machine', machine);
  printField(screen, 'Status', ...statusOf(report));
  printField(screen, 'State', describeState(state));
  if (live) printField(screen, 'Process', processOf(report));
  if (owner !== undefined) printField(screen, 'Owner', owner);
  printField(screen, 'Updated', `${ago(updatedAt)}, started ${ago(createdAt)}`);
  for (const timer of timers) printField(screen, 'Timer', describeTimer(timer));
  printEnd(screen, report);
  if (report.output === undefined) printData(screen, 'Context', report.context);
  if (sessions.length > 0) {
    screen.print();
    printTable(screen, sessions, STEPS);
  }
  if (requests.length > 0) screen.print();
  for (const request of requests) {
    printWaiting(context, request, sessions.find(({ id }) => id === request.sessionId)?.cwd);
  }
  return EXIT.completed;
}

/** Prints a workflow's output or its error, if it has one. */
export function printEnd(screen: Screen, { output, error }: Pick<WorkflowReport, 'output' | 'error'>): void {
  if (error) printField(screen, 'Error', reword(error.message), 'red');
  printData(screen, 'Output', output);
}

/** Prints a request in one line, and the command that answers it. */
export function printWaiting(context: Context, request: Request, workspace = '.'): void {
  context.screen.print([`? ${describeRequest(request, workspace)}`, 'yellow']);
  context.screen.print([`  ${suggest(context, `respond ${idWord(request.id)}`)}`]);
}

function printData(screen: Screen, label: string, value: unknown): void {
  if (value !== undefined) printField(screen, label, jsonLine(value, 2).trimEnd());
}

/** Later lines are indented, so that none can pass for a field. */
function printField(screen: Screen, label: string, ...[text, style]: Span): void {
  const value = exactText(text).replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`);
  screen.print([label.padEnd(LABEL_WIDTH), 'dim'], [value, style]);
}
