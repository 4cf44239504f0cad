import type { ListedRule, PathGlob } from '../../../machines/contract/index.js';
import { type Anchors, globsOf } from './path-patterns.js';

/** The paths that deny rules close to reading, or to editing. */
export async function deniedPaths(
  rules: readonly ListedRule[],
  type: 'read' | 'edit',
  anchors: Anchors,
): Promise<PathGlob[]> {
  const denying = rules.filter((rule) => rule.effect === 'deny' && rule.type === type);
  return (await Promise.all(denying.map((rule) => globsOf(rule, anchors)))).flat();
}
