import { messageOf } from '../../machines/errors.js';
import type { Ask, Reply } from '../../machines/requests.js';
import type { Reach } from '../session/permissions.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { RequestDriver } from './request-driver.js';

/** Hands an agent's request to its turn, once the files that it names have been looked at. Returns what withdraws it. */
export function raise(turn: TurnDriver, given: Ask | Promise<Ask>, reply: (reply: Reply) => Promise<void>): () => void {
  const { permissions, agent, redact } = turn.session;
  let request: RequestDriver | undefined;
  let withdrawn = false;

  const hand = (ask: Ask, reach: Reach): void => {
    if (withdrawn) return;
    request = new RequestDriver(turn, ask, reach, reply);
    if (!turn.take(request)) request.dismiss();
  };
  const follow = (ask: Ask): Promise<void> | void => {
    const reach = ask.kind === 'approval' ? permissions.reachOf(ask.action) : 'other';
    return typeof reach === 'string' ? hand(ask, reach) : reach.then((found) => hand(ask, found));
  };
  const deny = (error: unknown): void => {
    if (withdrawn) return;
    const reason = redact(`The host could not tell what this would do: ${messageOf(error)}`);
    turn.warn('bad_request', reason);
    agent.use(() => reply({ type: 'deny', reason })).catch(() => {});
  };
  (given instanceof Promise ? given.then(follow) : follow(given))?.catch(deny);

  return () => {
    withdrawn = true;
    request?.withdraw();
  };
}
