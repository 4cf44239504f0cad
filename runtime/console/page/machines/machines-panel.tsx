import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { MachinesBody } from '../../../http/index.js';
import type { Drawing } from '../../build/drawing.js';
import { Empty } from '../parts/notices.js';
import { path } from '../state/api.js';
import type { Feed } from '../state/feed.js';
import { usePolled } from '../state/use-polled.js';
import { type Actor, ActorPicker } from './actor-picker.js';
import { Chart } from './chart.js';

/** The build lays the charts out and puts them here. */
declare const DRAWINGS: [Drawing, ...Drawing[]];

const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });

/** A session's statecharts as they run. */
export function MachinesPanel({ id, feed, isWatched }: { id: string; feed: Feed; isWatched: boolean }): VNode {
  return (
    <section class="machines" aria-label="Machines">
      {isWatched ? (
        <Machines id={id} feed={feed} />
      ) : (
        <Empty title="This server does not watch the machines">
          Its operator can give <code>watchMachines()</code> to the runtime and the handler.
        </Empty>
      )}
    </section>
  );
}

function Machines({ id, feed }: { id: string; feed: Feed }): VNode {
  const activity = usePolled<MachinesBody>(path`/sessions/${id}/machines`, feed.moves);
  const [drawing, setDrawing] = useState(DRAWINGS[0]);
  const [isWhole, setWhole] = useState(false);
  const [picked, setPicked] = useState<string>();
  const canvas = useRef<HTMLElement>(null);
  const { actors = [], transitions = [] } = activity ?? {};
  const runningOf = (machine: string): Actor[] => actors.filter((one) => one.machine === machine && one.running);
  /** One chart shows one actor: that which was picked, the oldest that runs, or the last to have ended. */
  const actorOf = (machine: string): Actor | undefined =>
    runningOf(machine).find(({ id }) => id === picked) ??
    runningOf(machine)[0] ??
    actors.find((one) => one.machine === machine);
  const actor = actorOf(drawing.id);
  const lit = actor?.states ?? [];
  const leaf = leafOf(lit);
  const steps = transitions.filter((step) => step.actor === actor?.id).reverse();
  useLayoutEffect(() => {
    if (!isWhole)
      canvas.current?.querySelector(`[data-state="${leaf}"]`)?.scrollIntoView({ block: 'center', inline: 'center' });
  }, [leaf, isWhole]);
  const description = drawing.states.find((state) => state.id === leaf)?.description;
  const ended = actor ? `The last ${drawing.id} was stopped before its end.` : `No ${drawing.id} has run yet.`;
  const absence = actors.length === 0 ? 'This server is not running the session.' : ended;
  return (
    <>
      <div class="picker">
        {DRAWINGS.map((one) => (
          <button key={one.id} type="button" aria-pressed={one === drawing} onClick={() => setDrawing(one)}>
            {one.id} <small>{whereIs(actorOf(one.id))}</small>
          </button>
        ))}
      </div>
      {runningOf(drawing.id).length > 1 && (
        <ActorPicker actors={runningOf(drawing.id)} shown={actor} rows={feed.rows.value ?? []} onPick={setPicked} />
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it. */}
      <section ref={canvas} class={isWhole ? 'canvas whole' : 'canvas'} aria-label="Statechart" tabIndex={0}>
        <Chart drawing={drawing} lit={lit} taken={steps[0]?.taken ?? []} />
      </section>
      <div class="caption">
        <p>
          {leaf && <code>{nameOf(leaf)}</code>}{' '}
          <small>{leaf ? description?.replaceAll('`', '') : activity && absence}</small>
        </p>
        <button type="button" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Zoom in' : 'Fit'}
        </button>
      </div>
      {steps.length > 0 && <Steps steps={steps} />}
    </>
  );
}

function Steps({ steps }: { steps: MachinesBody['transitions'] }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it.
    <ol class="steps" aria-label="Recent transitions" tabIndex={0}>
      {steps.map(({ index, at, taken, from, to }) => (
        <li key={index}>
          <time>{clock.format(at)}</time>
          <span>
            {nameOf(leafOf(from)) ?? 'start'} → <strong>{nameOf(leafOf(to)) ?? 'stopped'}</strong>
          </span>
          <span class="trigger">{taken.map(({ label }) => label).join(', ')}</span>
        </li>
      ))}
    </ol>
  );
}

/** The names of deeper states, such as `recent` in `awaitingInput`, say nothing by themselves. */
function whereIs(actor: Actor | undefined): string {
  return actor ? (leafOf(actor.states)?.split('.').slice(0, 4).at(-1) ?? 'stopped') : '–';
}

/** The innermost of some states, whose id holds those of its parents. */
function leafOf(states: string[]): string | undefined {
  return states.toSorted((a, b) => b.length - a.length)[0];
}

function nameOf(state?: string): string | undefined {
  return state?.split('.').at(-1);
}
