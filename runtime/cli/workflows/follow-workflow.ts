import type { WorkflowInfo, WorkflowView } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { exactText, jsonLine } from '../terminal-text.js';
import type { CommonFlags, Context } from '../with-runtime.js';
import { describeState, statusOf } from './describe-workflow.js';
import { readWorkflow, requestsOf } from './read-workflow.js';
import { printEnd, printWaiting } from './show-workflow.js';

/** Prints a workflow's changes until it has ended, through any suspension. The exit code says how it ended. */
export async function followWorkflow(context: Context, workflow: WorkflowView, { json }: CommonFlags): Promise<number> {
  const { runtime, screen, stop } = context;
  const printChange = changePrinter(context, workflow);
  const changes = workflow.watch();
  stop.cancel.throwIfAborted();
  stop.cancel.addEventListener('abort', () => void changes.return?.().catch(() => {}));
  let last: WorkflowInfo | undefined;
  for await (last of changes) {
    if (!json) await printChange(last);
    else screen.write(jsonLine(last.status === 'active' ? last : await readWorkflow(runtime, workflow)));
  }
  stop.cancel.throwIfAborted();
  if (!json) printEnd(screen, await workflow.snapshot());
  return last?.status === 'completed' ? EXIT.completed : EXIT.failed;
}

/** Prints what a person would notice of a change: another status or state, or a new request. */
function changePrinter(context: Context, workflow: WorkflowView): (info: WorkflowInfo) => Promise<void> {
  const { runtime, screen } = context;
  const announced = new Set<string>();
  let shown: string | undefined;
  return async (info) => {
    const [status, style] = statusOf(info);
    const line = `${status} · ${exactText(describeState(info.state)).replaceAll('\n', ' ')}`;
    if (line !== shown) screen.print([`${new Date().toTimeString().slice(0, 8)}  `, 'dim'], [line, style]);
    shown = line;
    for (const request of info.needsInput ? await requestsOf(runtime, await workflow.steps()) : []) {
      if (!announced.has(request.id)) printWaiting(context, request);
      announced.add(request.id);
    }
  };
}
