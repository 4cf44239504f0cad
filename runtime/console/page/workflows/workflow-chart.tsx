import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { WorkflowDetailBody } from '../../../http/index.js';
import { layOut } from '../../build/lay-out.js';
import { Chart } from '../machines/chart.js';
import { Empty } from '../parts/notices.js';
import { linkTo } from '../state/address.js';
import { useLoaded } from '../state/use-loaded.js';
import { activeStates } from './states.js';

/** A workflow's own statechart, with its current states lit. A state that has begun a step leads to the latest. */
export function WorkflowChart({ workflow: { chart, state, steps, status } }: { workflow: WorkflowDetailBody }): VNode {
  const { value: drawing, error } = useLoaded(JSON.stringify(chart), () => layOut(chart));
  const [isWhole, setWhole] = useState(false);
  const canvas = useRef<HTMLElement>(null);
  const lit = activeStates(chart, state);
  const leaves = JSON.stringify(lit);
  useLayoutEffect(() => {
    if (drawing && leaves && !isWhole && canvas.current) centreOnLit(canvas.current);
  }, [drawing, leaves, isWhole]);
  if (error) return <Empty title="The chart could not be drawn">{error.message} Reload to try again.</Empty>;
  if (!drawing) return <Empty>Drawing the chart…</Empty>;
  const links = new Map(steps.map((step) => [step.stateId, linkTo('sessions', step.sessionId, 'turn', step.turnId)]));
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it. */}
      <section ref={canvas} class={`canvas ${status} ${isWhole ? 'whole' : ''}`} aria-label="Statechart" tabIndex={0}>
        <Chart drawing={drawing} lit={lit} taken={[]} links={links} />
      </section>
      <div class="caption">
        <small>An underlined state leads to its latest turn.</small>
        <button type="button" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Zoom in' : 'Fit'}
        </button>
      </div>
    </>
  );
}

/** `scrollIntoView` would also move the page, and with it a request that somebody is reading. */
function centreOnLit(canvas: HTMLElement): void {
  const state = canvas.querySelector('.state.lit:not(.parent)')?.getBoundingClientRect();
  if (!state) return;
  const frame = canvas.getBoundingClientRect();
  canvas.scrollBy(
    state.x + state.width / 2 - (frame.x + frame.width / 2),
    state.y + state.height / 2 - (frame.y + frame.height / 2),
  );
}
