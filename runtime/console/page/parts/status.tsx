import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';

const LOOKS: Record<SessionBody['state'], [label: string, tone: string]> = {
  idle: ['Idle', ''],
  busy: ['Working', 'good working'],
  asleep: ['Asleep', ''],
  retired: ['Retired', 'bad'],
  closed: ['Closed', 'off'],
};

/** Where a session stands, in a word. */
export function Status({ session }: { session: SessionBody }): VNode {
  const waiting = session.postponed ? 'Usage limit' : session.needsInput && 'Needs you';
  const [label, tone] = waiting ? [waiting, 'warn'] : LOOKS[session.state];
  return <span class={`status ${tone}`}>{label}</span>;
}
