import { stateNodes, transitionsOf } from 'agent-reins/graph';
import { not, StateMachine } from 'xstate';
import { nameOf } from '../../dist/machines/graph/declared.js';

// A mutant replaces one property of one transition or state, in every copy of its chart. The properties become
// getters, which also tell what a test has used, and so which mutants it could notice.

/** A test that reads the charts this often is going round in a circle, which no timer could interrupt. */
const MOST_READS = 1_000_000;

let active;
let reads = new Set();
let readsLeft = MOST_READS;

/** Makes every chart behave as the mutant does, or as it is written if there is none. */
export function switchTo(mutant) {
  active = mutant;
}

/** A set that gets each site that is read, until the next call. */
export function recordReads() {
  readsLeft = MOST_READS;
  reads = new Set();
  return reads;
}

/** Readies these machines and their children for mutation, and lists the mutants of each chart once. */
export function instrument(roots) {
  const mutants = new Map();
  for (const node of [...new Set(roots.flatMap(withChildren))].flatMap(stateNodes)) {
    const owners = [
      [node, node.id, stateMutants(node)],
      ...transitionsOf(node).map((one) => [one, nameOf(one), transitionMutants(one)]),
    ];
    for (const [owner, place, changes] of owners) {
      for (const { change, property, trigger = property, replace } of changes) {
        const name = `${place} | ${change}`;
        mutants.set(name, {
          name,
          chart: node.machine.id,
          site: `${place} ${property}`,
          trigger: `${place} ${trigger}`,
          replace,
        });
      }
      for (const property of new Set(changes.flatMap(({ property, trigger = property }) => [property, trigger])))
        watch(owner, property, `${place} ${property}`);
    }
  }
  return [...mutants.values()];
}

function withChildren(machine) {
  const children = Object.values(machine.implementations.actors).filter((logic) => logic instanceof StateMachine);
  return [machine, ...children.flatMap(withChildren)];
}

function watch(owner, property, site) {
  const written = owner[property];
  const get = () => {
    if (--readsLeft < 0) {
      // The rules that judge the move read the charts too.
      readsLeft = MOST_READS;
      throw new Error('The machines never come to rest.');
    }
    reads.add(site);
    return active?.site === site ? active.replace(written) : written;
  };
  Object.defineProperty(owner, property, { get });
}

/** XState reads the `actions` of a transition only once its guard has passed. */
function transitionMutants({ guard, target, actions }) {
  const retarget = ([node]) => [nextSibling(node)];
  return [
    { change: 'delete', property: 'guard', trigger: 'actions', replace: () => () => false },
    target && { change: 'retarget', property: 'target', trigger: 'actions', replace: retarget },
    guard && { change: 'negate', property: 'guard', replace: not },
    ...drops('actions', actions),
  ].filter(Boolean);
}

/** XState adds the timers of `after` to a state's own actions. Deleting their transitions covers them. */
function stateMutants(node) {
  const written = (property) => [node.config[property] ?? []].flat();
  return ['entry', 'exit', 'invoke'].flatMap((property) => drops(property, written(property)));
}

function drops(property, effects) {
  return effects.map((effect, index) => ({
    change: `drop ${property === 'actions' ? '' : `${property} `}${effect.id ?? effect.type ?? effect}`,
    property,
    replace: (all) => all.toSpliced(index, 1),
  }));
}

function nextSibling(node) {
  const siblings = Object.values(node.parent.states);
  return siblings[(siblings.indexOf(node) + 1) % siblings.length];
}
