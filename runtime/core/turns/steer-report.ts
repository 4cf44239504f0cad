import type { Store } from '../../../store/store.js';
import { eventsAfter } from '../events/events-after.js';

/** Quotes the steers between two events that the model is known never to have got, or is empty if there are none. */
export async function steerReport(store: Store, sessionId: string, [after, last]: [number, number]): Promise<string> {
  const [taken, dropped]: [string[], string[]] = [[], []];
  for await (const { seq, type, data } of eventsAfter(store, sessionId, after)) {
    if (seq > last) break;
    if (type === 'turn.steered') taken.push(data.text);
    if (type === 'warning' && data.code === 'steer_dropped') dropped.push(...taken.splice(-(data.count ?? 1)));
  }
  return dropped.length > 0 ? `This was added to the task while you worked:\n\n${dropped.join('\n\n')}\n\n` : '';
}
