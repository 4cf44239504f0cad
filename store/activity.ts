import type { EventType } from '../machines/contract/index.js';

const ACTIVITY: ReadonlySet<EventType> = new Set<EventType>([
  'turn.queued',
  'turn.started',
  'usage',
  'request.created',
  'request.resolved',
  'request.dismissed',
  'turn.completed',
  'turn.failed',
  'turn.cancelled',
  'session.rewound',
]);

/** Whether an event moves its session's `updatedAt`. What a sleep, a close or a restart publishes does not. */
export function isActivity({ type }: { type: EventType }): boolean {
  return ACTIVITY.has(type);
}
