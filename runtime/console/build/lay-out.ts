import type { ElkExtendedEdge, ElkNode, ElkShape } from 'elkjs';
import type { ChartBody } from '../../http/index.js';
import type { Arrow, Box, Drawing, DrawnState } from './drawing.js';

type State = ChartBody['states'][number];
type Link = Pick<Arrow, 'source' | 'target'> & { from: string; lines: string[] };

/** The page sets names at 13 px and labels at 11 px, in a monospaced font whose letters are 0.6 of that wide. */
const [NAME_LETTER, LABEL_LETTER, LABEL_LINE] = [7.9, 6.7, 14];

/** A state that many arrows reach is widened, so that their heads stay apart. */
const ARROW_ROOM = 16;

/** Each parent needs these, since ELK does not hand them down. */
const SPACING = {
  'elk.spacing.nodeNode': '16',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '10',
  'elk.layered.spacing.nodeNodeBetweenLayers': '14',
  'elk.layered.spacing.edgeNodeBetweenLayers': '14',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
};

const OPTIONS = {
  ...SPACING,
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
  'elk.json.shapeCoords': 'ROOT',
  'elk.json.edgeCoords': 'ROOT',
};

/** Places a machine's states and routes its transitions. Those that stay in their state are not drawn. */
export async function layOut(chart: ChartBody): Promise<Drawing> {
  const { default: elk } = await import('elkjs');
  const links = linksOf(chart);
  const [root] = chart.states as [State];
  const top = nodeOf(root, chart, links);
  // The machine itself needs a box only if an arrow meets it, or if it has no states.
  const children =
    !top.children || links.some(({ source, target }) => [source, target].includes(root.id)) ? [top] : top.children;
  const graph: ElkNode = { id: '#', layoutOptions: OPTIONS, children, edges: links.map(edgeOf) };
  const placed = await new elk.default().layout(graph);
  const nodes = descendantsOf(placed);
  return {
    id: chart.id,
    ...{ width: boxOf(placed).width, height: boxOf(placed).height },
    states: chart.states.flatMap((state) =>
      nodes.filter(({ id }) => id === state.id).map((node) => drawnState(state, node, chart)),
    ),
    arrows: links.map((link, index) => arrowOf(link, placed.edges?.[index] as ElkExtendedEdge)),
  };
}

function linksOf({ states, transitions }: ChartBody): Link[] {
  const links = new Map<string, Link>();
  for (const { id, initial } of states) if (initial) links.set(id, { from: `${id}#`, target: initial, lines: [] });
  for (const { source, targets, label } of transitions) {
    for (const target of targets.filter((target) => target !== source)) {
      const key = `${source} ${target}`;
      links.set(key, { from: source, source, target, lines: [...new Set([...(links.get(key)?.lines ?? []), label])] });
    }
  }
  return [...links.values()];
}

function nodeOf(state: State, chart: ChartBody, links: Link[]): ElkNode {
  const children = chart.states.filter(({ parent }) => parent === state.id).map((child) => nodeOf(child, chart, links));
  if (children.length === 0) {
    const arrows = links.filter(({ target }) => target === state.id).length;
    return { id: state.id, width: Math.max(state.key.length * NAME_LETTER, arrows * ARROW_ROOM) + 28, height: 34 };
  }
  return {
    id: state.id,
    layoutOptions: { ...SPACING, 'elk.padding': '[top=34,left=14,bottom=14,right=14]' },
    children: [...(state.initial ? [{ id: `${state.id}#`, width: 8, height: 4 }] : []), ...children],
  };
}

function edgeOf({ from, target, lines }: Link, index: number): ElkExtendedEdge {
  const label = {
    text: lines.join('\n'),
    width: Math.max(...lines.map(({ length }) => length)) * LABEL_LETTER + 10,
    height: lines.length * LABEL_LINE + 6,
    layoutOptions: { 'elk.edgeLabels.inline': 'true' },
  };
  return { id: `edge${index}`, sources: [from], targets: [target], labels: lines.length > 0 ? [label] : [] };
}

function descendantsOf({ children = [] }: ElkNode): ElkNode[] {
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

function drawnState({ id, key, parent, type, description }: State, node: ElkNode, { states }: ChartBody): DrawnState {
  const shape = node.children ? 'parent' : type === 'final' ? 'final' : 'plain';
  const isRegion = states.some((state) => state.id === parent && state.type === 'parallel');
  return { id, key, shape, isRegion, description, ...boxOf(node) };
}

function arrowOf({ source, target, lines }: Link, { sections = [], labels: [label] = [] }: ElkExtendedEdge): Arrow {
  const points = sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [startPoint, ...bendPoints, endPoint]);
  return {
    source,
    target,
    points: points.map(({ x, y }) => ({ x: Math.round(x), y: Math.round(y) })),
    label: label && { ...boxOf(label), lines },
  };
}

function boxOf({ x = 0, y = 0, width = 0, height = 0 }: ElkShape): Box {
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
}
