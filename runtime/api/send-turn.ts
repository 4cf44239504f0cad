import { ReinsError } from '../../machines/contract/index.js';
import { liveSource } from '../core/events/live-source.js';
import { checkTurnMode, type PreparedTurn } from '../core/options/turn-options.js';
import { withKeyCheck } from '../core/requests/recorded-response.js';
import type { SessionDriver } from '../core/session/session-driver.js';
import { accept } from '../core/turns/send.js';
import { Turn } from './turn.js';

/** Refuses a prompt that is not the `run`'s own, since the run's close would end it unsent. */
export function refuseHeldByRun({ id, closedByRun }: SessionDriver): void {
  if (!closedByRun) return;
  const message = `Session "${id}" is held by a run, which closes it after its turn. Send the prompt when that has ended.`;
  throw new ReinsError('session_owned', message, { sessionId: id });
}

/** Sends a turn in its place among the session's calls, however long its images and schema take to read. */
export async function sendTurn<Output>(driver: SessionDriver, preparing: Promise<PreparedTurn>): Promise<Turn<Output>> {
  const source = liveSource(driver);
  preparing.catch(() => {});
  const turn = await driver.inOrder(async () => {
    const prepared = await preparing;
    checkTurnMode(driver.config, prepared.input);
    return accept(driver, source, { ...prepared, input: await withKeyCheck(prepared.input, driver.services.sealer) });
  });
  await driver.journal.synced();
  if (turn.refusal) throw turn.refusal;
  return new Turn(source, turn, (await preparing).schema);
}
