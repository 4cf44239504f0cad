import type { AgentTurn } from '../../machines/contract/index.js';
import { type JsonRpc, RpcError, type RpcRequest } from '../shared/json-rpc.js';
import { FROM_HOST, type Release, TO_HOST } from './preload/names.js';
import type { Dialect } from './preset.js';
import type { AcpTurn } from './turn.js';

/** Readies a preset's preload for a turn. Says whether the agent will wait before each model call, as a budget needs. */
export async function holdSteps(rpc: JsonRpc, { preload, label }: Dialect, turn: AgentTurn): Promise<boolean> {
  if (!preload) return false;
  const isWanted = Boolean(turn.beforeStep ?? (preload.explain && turn.whyRefused));
  const isHeld = isWanted && (await rpc.request(FROM_HOST.holdSteps, {}).then(Boolean, ifRefused));
  await preload.begin?.(isHeld && turn.beforeStep ? rpc : undefined);
  if (turn.beforeStep && !isHeld) {
    const message = `${label} has not loaded Reins' module, so it may overshoot the budget. Let "executable" start it directly.`;
    turn.emit({ type: 'warning', data: { code: 'budget_not_held', message } });
  }
  return isHeld;
}

/** Answers a preload that holds a model call, once the last is counted. False for any other request. */
export function serveHeldStep(
  request: RpcRequest,
  { preload }: Dialect,
  latest: AcpTurn | undefined,
  turnOfRun: () => Promise<AcpTurn>,
): boolean {
  if (!preload || request.method !== TO_HOST.beforeStep) return false;
  const decide = async (): Promise<void> => {
    const opensRun = preload.opensRun?.(request.params);
    const turn = opensRun ? await turnOfRun() : latest;
    const events = !opensRun && (await preload.usageAt?.(request.params));
    if (events) turn?.extend({ events });
    const output = await preload.explain?.(request.params, turn?.whyRefused);
    await request.reply({ mayGoOn: (await turn?.beforeStep()) ?? true, output } satisfies Release);
  };
  // A write fails only when the process is gone, and the connection reports that.
  decide().catch(() => {});
  return true;
}

function ifRefused(error: unknown): false {
  if (error instanceof RpcError) return false;
  throw error;
}
