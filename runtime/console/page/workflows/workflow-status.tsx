import type { VNode } from 'preact';
import type { WorkflowBody } from '../../../http/index.js';

const LOOKS = {
  waiting: ['Needs you', 'warn'],
  running: ['Running', 'good working'],
  suspended: ['Suspended', 'off'],
  completed: ['Completed', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'off'],
} as const;

/** Where a workflow stands, in a word. */
export function WorkflowStatus({ workflow: { status, live, needsInput } }: { workflow: WorkflowBody }): VNode {
  const [label, tone] = LOOKS[status !== 'active' ? status : needsInput ? 'waiting' : live ? 'running' : 'suspended'];
  return <span class={`status ${tone}`}>{label}</span>;
}
