import {
  declaredTransitions,
  delayOf,
  edgePaths,
  INVARIANTS,
  lifecycleModels,
  stateNodes,
  toMermaid,
} from 'agent-reins/graph';
import { chartProofs, invariantsOf, proveChart } from '../../../dist/bundle/internals.js';
import { provedProduct } from '../../machines/product.js';
import { table } from './table.js';

const bullets = (names) => names.map((name) => `- ${name[0].toUpperCase()}${name.slice(1)}.`).join('\n');

function proved(proof) {
  const { states, edges } = proveChart(proof);
  return `\n\nIn its world it has ${states} states and ${edges} edges. In all of them:\n\n${bullets(invariantsOf(proof))}`;
}

function chart({ machine }) {
  const rows = stateNodes(machine)
    .slice(1)
    .map(({ path, description, after }) => {
      if (!description) throw new Error(`The state ${machine.id}.${path.join('.')} needs a description.`);
      const delays = new Set(after.map(({ eventType }) => `\`${delayOf({ type: eventType })}\``));
      return [`\`${path.join('.')}\``, description, [...delays].join(', ')];
    });
  return `\`\`\`mermaid\n${toMermaid(machine)}\n\`\`\`\n\n${table(['State', 'Meaning', 'Timeouts'], rows)}`;
}

function counts() {
  const rows = Object.entries(lifecycleModels).map(([id, model]) => [
    `[${id}](#${id.toLowerCase()})`,
    stateNodes(model.machine).length - 1,
    declaredTransitions(model.machine).length,
    edgePaths(model.machine, model).length,
  ]);
  const { states, edges } = provedProduct();
  return `${table(['Machine', 'States', 'Transitions', 'Paths replayed'], rows)}

The product has ${states} states and ${edges} edges.`;
}

/** The generated parts of docs/machines.md, by name. */
export const machineSections = {
  counts,
  invariants: () => bullets(INVARIANTS.map(({ name }) => name)),
  ...Object.fromEntries(
    Object.entries(lifecycleModels).map(([id, model]) => [
      id,
      () => chart(model) + (id in chartProofs ? proved(chartProofs[id]) : ''),
    ]),
  ),
};
