import type { VNode } from 'preact';
import type { Request } from '../../../index.js';
import { linkTo } from '../state/address.js';
import { Meters } from './meter.js';

/** Under a request to raise a budget: where that stands, and what each answer does. */
export function RaiseNote({ request }: { request: Request }): VNode | null {
  const budget = request.kind === 'approval' && request.budget;
  if (!budget) return null;
  return (
    <div>
      <Meters {...budget} />
      <small>
        If you approve, the agent goes on. If you deny, its turn fails.{' '}
        {budget.id !== undefined && <a href={linkTo('spending')}>Raise it by another amount</a>}
      </small>
    </div>
  );
}
