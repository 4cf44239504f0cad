import type { AnyStateMachine, AnyStateNode } from 'xstate';
import { labelOf, stateNodes, transitionsOf } from './declared.js';

/**
 * A machine as a Mermaid state diagram. Transitions between the same two states share an arrow, and those that stay
 * in their state are left out.
 */
export function toMermaid(machine: AnyStateMachine): string {
  const nodes = stateNodes(machine);
  const idOf = (node: AnyStateNode): string => `s${nodes.indexOf(node)}`;

  const inside = (node: AnyStateNode): string[] => {
    const children = Object.values(node.states);
    if (node.type === 'parallel') return children.flatMap((child, index) => [...(index ? ['--'] : []), ...draw(child)]);
    const entries = node.type === 'compound' ? node.initial.target.map((first) => `[*] --> ${idOf(first)}`) : [];
    return [...children.flatMap(draw), ...entries];
  };
  const box = (node: AnyStateNode): string[] => [
    `state "${escaped(node.key)}" as ${idOf(node)} {`,
    ...inside(node).map((line) => `  ${line}`),
    '}',
  ];
  const draw = (node: AnyStateNode): string[] =>
    Object.keys(node.states).length > 0 ? box(node) : [`state "${escaped(node.key)}" as ${idOf(node)}`];

  const arrows = new Map<string, Set<string>>();
  for (const transition of nodes.flatMap(transitionsOf)) {
    for (const target of transition.target ?? []) {
      const arrow = `${idOf(transition.source)} --> ${idOf(target)}`;
      if (target !== transition.source) arrows.set(arrow, (arrows.get(arrow) ?? new Set()).add(labelOf(transition)));
    }
  }
  const { root } = machine;
  const boxed = root.type === 'parallel' || [...arrows.keys()].some((arrow) => arrow.split(' ').includes(idOf(root)));
  const finals = nodes.filter((node) => node.type === 'final').map(idOf);
  const lines = [
    ...(boxed ? box(root) : inside(root)),
    ...[...arrows].map(([arrow, labels]) => `${arrow}: ${[...labels].map(escaped).join('<br>')}`),
    ...(finals.length > 0
      ? ['classDef final stroke-width:3px,font-weight:bold', `class ${finals.join(', ')} final`]
      : []),
  ];
  return ['stateDiagram-v2', ...lines.map((line) => `  ${line}`)].join('\n');
}

/** A name stays text, whatever Mermaid would make of its characters. */
function escaped(text: string): string {
  return text.replace(/[^\p{L}\p{N} ._[\]-]/gu, (character) => `#${character.codePointAt(0)};`);
}
