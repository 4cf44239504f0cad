import { type AnyStateMachine, type AnyStateNode, StateMachine } from 'xstate';
import { plainData } from './plain-data.js';

/** A machine's config as JSON. */
export type MachineJson = Record<string, unknown>;

/** The options of `toStately`. */
export interface ExportOptions {
  /** Keeps the static `context`, `input`, `output`, `meta` and `params`, but for secret options. Default: false. */
  payloads?: boolean | undefined;
}

/** What of a definition's data is kept. With `labels`, that is only a guard's `params` that are text. */
type Detail = 'none' | 'labels' | 'payloads';
type Config = Record<string, unknown>;
/** A function or a logic that a config has in place of a name. */
type Inline = { name?: string; type?: string; guards?: unknown[] };

/** The names that a function takes from the property that it is written in. */
const BORROWED_NAMES = ['', 'guard', 'actions', 'entry', 'exit'];

/**
 * A machine's config as JSON, which `createMachine` takes and Stately's editor imports. Inline guards, actions and
 * actors get names, and no code is kept.
 *
 * @example
 * ```ts
 * import { toStately } from 'agent-reins/graph';
 *
 * const code = `createMachine(${JSON.stringify(toStately(machine), null, 2)})`;
 * ```
 */
export function toStately(machine: AnyStateMachine, { payloads }: ExportOptions = {}): MachineJson {
  if (!(machine instanceof StateMachine)) throw new Error('Expected a machine from createMachine().');
  return definitionOf(machine, payloads === true ? 'payloads' : 'labels');
}

/** A machine's config as JSON. It copies only the keys that it knows, so that no data goes along unnoticed. */
export function definitionOf(machine: AnyStateMachine, detail: Detail): MachineJson {
  const nameOf = namer(machine);
  const data = (config: Config, ...keys: string[]): Config =>
    detail === 'payloads' ? Object.fromEntries(keys.map((key) => [key, plainData(config[key])])) : {};

  const stateOf = (node: AnyStateNode): Config => {
    const config = node.config as Config;
    const reference = (given: unknown, role: 'guard' | 'action'): Config => {
      if (typeof given !== 'object') return { type: nameOf(given, role, node) };
      const { type, params } = given as Config;
      const isLabel = detail === 'labels' && role === 'guard' && typeof params === 'string';
      return { type, ...(isLabel ? { params } : data(given as Config, 'params')) };
    };
    const actions = (given: unknown): unknown => given && listOf(given).map((one) => reference(one, 'action'));
    const transition = (given: unknown = {}): Config => {
      const one = typeof given === 'string' ? { target: given } : (given as Config);
      return {
        ...pick(one, 'target', 'reenter', 'description'),
        ...data(one, 'meta'),
        guard: one.guard && reference(one.guard, 'guard'),
        actions: actions(one.actions),
      };
    };
    const transitions = (given: unknown): unknown => (Array.isArray(given) ? given.map(transition) : transition(given));
    const handlers = (of: Config, ...keys: string[]): Config =>
      Object.fromEntries(keys.map((key) => [key, of[key] && transitions(of[key])]));
    const invoke = (one: Config): Config => ({
      ...pick(one, 'id', 'systemId'),
      src: nameOf(one.src, 'actor', node),
      ...data(one, 'input'),
      ...handlers(one, 'onDone', 'onError', 'onSnapshot'),
    });
    return {
      ...pick(config, 'id', 'version', 'type', 'description', 'tags', 'history', 'target'),
      ...data(config, 'context', 'output', 'meta'),
      initial: typeof config.initial === 'object' ? transition(config.initial) : config.initial,
      entry: actions(config.entry),
      exit: actions(config.exit),
      invoke: config.invoke && (listOf(config.invoke) as Config[]).map(invoke),
      on: config.on && mapValues(config.on, transitions),
      after: config.after && mapValues(config.after, transitions),
      ...handlers(config, 'always', 'onDone', 'route'),
      states: config.states && mapValues(node.states, stateOf),
    };
  };
  return JSON.parse(JSON.stringify(stateOf(machine.root)));
}

/** Gives each inline function or logic one name, which nothing else in the machine has. */
function namer(machine: AnyStateMachine): (given: unknown, role: string, node: AnyStateNode) => string {
  const { actions, guards, actors } = machine.implementations;
  const taken = new Set([actions, guards, actors].flatMap(Object.keys));
  const names = new Map<unknown, string>();

  const describe = (given: Inline, role: string, node: AnyStateNode): string => {
    if (given instanceof StateMachine && given.config.id) return given.id;
    const { name = '', type, guards: parts } = given;
    if (parts) return `${name}(${parts.map((part) => nameOf(part, role, node)).join(', ')})`;
    // XState's own actions and guards all have the name of their kind.
    if (type || 'check' in given) return `${type?.replace('xstate.', '') ?? name} in ${node.key}`;
    return BORROWED_NAMES.includes(name) ? `${role} in ${node.key}` : name;
  };
  const nameOf = (given: unknown, role: string, node: AnyStateNode): string => {
    if (typeof given === 'string') return given;
    if (typeof given === 'object' && role === 'guard') return (given as { type: string }).type;
    const known = names.get(given);
    if (known) return known;
    const wanted = describe(given as Inline, role, node);
    let name = wanted;
    for (let count = 2; taken.has(name); count++) name = `${wanted} ${count}`;
    taken.add(name);
    names.set(given, name);
    return name;
  };
  return nameOf;
}

function listOf(given: unknown): unknown[] {
  return [given].flat().filter(Boolean);
}

function pick(config: Config, ...keys: string[]): Config {
  return Object.fromEntries(keys.map((key) => [key, config[key]]));
}

function mapValues<Item>(record: object, map: (item: Item) => unknown): Config {
  return Object.fromEntries(Object.entries(record).map(([key, item]) => [key, map(item)]));
}
