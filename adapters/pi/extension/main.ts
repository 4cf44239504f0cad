import { randomUUID } from 'node:crypto';
import { gateTools } from './gate.js';
import { GREETING, type Preparation, type Report, stepTitle } from './messages.js';
import { OwnTools } from './own-tools.js';
import type { Context, Pi } from './pi-api.js';
import { modelSelector } from './select-model.js';

/** The extension through which Reins holds Pi. It loads after the caller's, so it sees calls as they leave them. */
export default function main(pi: Pi): void {
  // Neither another extension nor a model that words a dialog can hit on this name.
  const name = `reins-${randomUUID()}`;
  const tools = new OwnTools(pi, name);
  const selectModel = modelSelector(pi);
  let holdsSteps = false;
  const prepare = async (context: Context, preparation: Preparation): Promise<Report> => {
    for (const tool of preparation.hostTools ?? []) tools.addHostTool(tool);
    holdsSteps = preparation.holdsSteps === true;
    tools.expectAnswer(preparation.answerSchema, preparation.usesAnswerTool === true);
    const report = await selectModel(context, preparation);
    return 'refused' in report ? report : { ...report, leafId: context.sessionManager.getLeafId() };
  };
  pi.on('session_start', (_event, { ui }) => ui.setStatus(GREETING, name));
  pi.registerCommand(name, {
    async handler(text, context) {
      await context.waitForIdle();
      const report = await prepare(context, JSON.parse(text)).catch(
        (error): Report => ({ refused: 'protocol', reason: String(error) }),
      );
      context.ui.setStatus(name, JSON.stringify(report));
    },
  });
  pi.on('turn_end', async ({ toolResults }, { ui, signal }) => {
    if (holdsSteps && toolResults.length > 0) await ui.input(stepTitle(name), '', { signal });
  });
  gateTools(pi, name, tools);
  stopUnaskedWork(pi);
}

/** Pi renews prompt caches between turns, and any extension can start a run. Both are model calls that cost money. */
function stopUnaskedWork(pi: Pi): void {
  let prompted = false;
  pi.on('input', ({ source }) => {
    prompted ||= source === 'rpc';
  });
  pi.on('agent_start', (_event, context) => {
    if (!prompted) context.abort();
  });
  pi.on('agent_settled', () => {
    prompted = false;
  });
  pi.on('cache_warming_decision', () => ({ action: 'stop' }));
}
