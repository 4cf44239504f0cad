import type { VNode } from 'preact';
import type { MachinesBody } from '../../../http/index.js';
import type { Arrow, Drawing, DrawnState } from '../../build/drawing.js';

type Taken = MachinesBody['transitions'][number]['taken'];

interface Props {
  drawing: Drawing;
  /** The ids of the current states. */
  lit: string[];
  /** The transitions that led to them. */
  taken: Taken;
  /** Where some states lead, by their ids. */
  links?: Map<string, string>;
}

const CORNER = 7;
const LABEL_LINE = 14;

/** A statechart, with its current states and its last transition lit. */
export function Chart({ drawing: { id, width, height, states, arrows }, lit, taken, links }: Props): VNode {
  const takenOn = ({ source, target }: Arrow): Taken =>
    taken.filter((one) => one.source === source && one.targets.includes(target));
  const current = states.filter((state) => lit.includes(state.id)).map(({ key }) => key);
  return (
    <svg
      class="chart"
      viewBox={`0 0 ${width} ${height}`}
      style={{ '--width': `${width}px` }}
      role={links ? 'group' : 'img'}
      aria-label={`The ${id} machine, in ${current.join(', ') || 'no state'}`}
    >
      <marker
        id="head"
        viewBox="0 0 8 8"
        refX="8"
        refY="4"
        markerWidth="8"
        markerHeight="8"
        markerUnits="userSpaceOnUse"
        orient="auto"
      >
        <path d="M0 0l8 4-8 4z" />
      </marker>
      {states.map((state) => (
        <StateBox key={state.id} state={state} isLit={lit.includes(state.id)} link={links?.get(state.id)} />
      ))}
      {arrows.map((arrow, index) => (
        <g key={index} class={takenOn(arrow).length > 0 ? 'arrow lit' : 'arrow'}>
          <path d={pathOf(arrow)} marker-end="url(#head)" />
          {!arrow.source && <circle cx={arrow.points[0]?.x} cy={arrow.points[0]?.y} r="4" />}
          <Label arrow={arrow} taken={takenOn(arrow)} />
        </g>
      ))}
      {states.map(({ id, key, shape, x, y, width, height }) => (
        <text
          key={id}
          class={`name ${shape} ${lit.includes(id) ? 'lit' : ''} ${links?.has(id) ? 'linked' : ''}`}
          x={shape === 'parent' ? x + 10 : x + width / 2}
          y={shape === 'parent' ? y + 14 : y + height / 2}
        >
          {key}
        </text>
      ))}
    </svg>
  );
}

function StateBox({ state, isLit, link }: { state: DrawnState; isLit: boolean; link?: string }): VNode {
  const { id, key, shape, isRegion, description, x, y, width, height } = state;
  const box = (
    <g class={`state ${shape} ${isRegion ? 'region' : ''} ${isLit ? 'lit' : ''}`} data-state={id}>
      <title>{description}</title>
      <rect {...{ x, y, width, height }} rx="9" />
      {shape === 'final' && <rect class="inner" x={x + 3} y={y + 3} width={width - 6} height={height - 6} rx="6" />}
    </g>
  );
  return link ? (
    <a href={link} aria-label={`The latest turn of ${key}`}>
      {box}
    </a>
  ) : (
    box
  );
}

function Label({ arrow, taken }: { arrow: Arrow; taken: Taken }): VNode | null {
  if (!arrow.label) return null;
  const { lines, ...box } = arrow.label;
  return (
    <>
      <rect {...box} rx="4" />
      {lines.map((line, index) => (
        <text
          key={line}
          class={taken.some(({ label }) => label === line) ? 'lit' : ''}
          x={box.x + box.width / 2}
          y={box.y + 3 + (index + 0.5) * LABEL_LINE}
        >
          {line}
        </text>
      ))}
    </>
  );
}

/** A line through some points, with its right angles rounded so that a bend is not taken for a crossing. */
function pathOf({ points }: Arrow): string {
  const steps = points.map(({ x, y }, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? 'L' : 'M'}${x} ${y}`;
    const near = (to: number, from: number): number => from + Math.max(-CORNER, Math.min(CORNER, (to - from) / 2));
    return `L${near(before.x, x)} ${near(before.y, y)}Q${x} ${y} ${near(after.x, x)} ${near(after.y, y)}`;
  });
  return steps.join('');
}
