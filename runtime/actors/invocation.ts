import type { AnyActorRef, AnyMachineSnapshot, AnyStateNode } from 'xstate';
import { SECRET_OPTIONS, stateNodes } from '../../machines/index.js';
import { mergeRules, ReinsError, type Rules, type WorkflowStep } from '../index.js';
import { isStorable } from './json.js';
import { effectKey, type Parting, scopes, type WorkflowScope } from './workflow-scope.js';
import { parentOf } from './xstate-internals.js';

type Options = Record<string, unknown>;

/** An actor's input as a snapshot has it. `withheld` names the fields that are secret, or that JSON cannot hold. */
export interface StoredInput {
  key: string;
  input: Options;
  withheld: string[];
}

/** The options whose keys an input adds to those of the defaults, as a session's add to its agent's. */
const MERGED = ['env', 'timeouts', 'mcpServers', 'providerOptions'];

/** One run of one of our actors: its key and its options, whether it has just been invoked or is restored from a snapshot. */
export class Invocation {
  readonly self: AnyActorRef;
  readonly isRestored: boolean;
  readonly stored: StoredInput;
  /** The secret fields of the input, as JSON. */
  readonly secrets: Options | undefined;
  readonly #scope: WorkflowScope | undefined;
  readonly #defaults: Options;
  #input?: Options;

  constructor(self: AnyActorRef, defaults: object, source: { input: unknown } | StoredInput) {
    this.self = self;
    this.#scope = scopes.get(self.system);
    this.#defaults = { owner: this.#scope?.owner, ...defined(defaults) };
    this.isRestored = 'key' in source;
    if ('key' in source) {
      this.stored = { key: source.key, input: source.input, withheld: source.withheld };
      this.secrets = this.#scope?.secretsOf(source.key) as Options | undefined;
      return;
    }
    this.#input = checked(source.input);
    const plain = select(this.#input, (name, value) => !SECRET_OPTIONS.includes(name) && isStorable(value));
    const secrets = select(
      withEnv(this.#input, null),
      (name, value) => SECRET_OPTIONS.includes(name) && isStorable(value),
    );
    this.stored = {
      key: effectKey(self),
      input: plain,
      withheld: Object.keys(this.#input).filter((name) => !(name in plain)),
    };
    this.secrets = Object.keys(secrets).length > 0 ? secrets : undefined;
  }

  get key(): string {
    return this.stored.key;
  }

  get parting(): Parting {
    return this.#scope?.parting ?? 'cancel';
  }

  get isInWorkflow(): boolean {
    return this.#scope !== undefined;
  }

  /** Settles as `result` does, once the parent has had all that came before the end of this step. */
  inOrder<Result>(step: WorkflowStep, result: Promise<Result>): Promise<Result> {
    const backlog = this.#scope?.backlog;
    return backlog ? result.finally(() => backlog.reached(step)) : result;
  }

  /** An option that is no secret and is plain data. Unlike `options`, it can be read while the parent is being built. */
  plain(name: string): unknown {
    return this.stored.input[name] ?? this.#defaults[name];
  }

  /** The input over the defaults. In a workflow, it fails at once for an input that a restart could not bring back. */
  options<Shape>(): Shape {
    if (!this.#input)
      this.#input = { ...this.stored.input, ...withEnv(this.secrets ?? {}, undefined), ...this.#recall() };
    else if (this.#scope) this.#recall();
    const [defaults, input] = [this.#defaults, this.#input];
    const merged = MERGED.filter((name) => name in defaults && name in input).map((name) => [
      name,
      { ...(defaults[name] as object), ...(input[name] as object) },
    ]);
    const rules = mergeRules(defaults.rules as Rules | undefined, input.rules as Rules | undefined);
    return defined({ ...defaults, ...input, ...Object.fromEntries(merged), rules }) as Shape;
  }

  /** The fields that are stored nowhere, from the `input` of the parent's `invoke`. The event that it first got is gone. */
  #recall(): Options {
    const missing = this.stored.withheld.filter((name) => !(name in (this.secrets ?? {})));
    if (missing.length === 0) return {};
    const found = select(inputOfInvoke(this.self), (name, value) => missing.includes(name) && value !== undefined);
    const lost = missing.find((name) => !(name in found));
    if (lost === undefined) return found;
    throw new ReinsError(
      'invalid_options',
      `"${lost}" in the input of "${this.self.id}" cannot be stored, so a restart would lose it. ` +
        "Move it to the actor's defaults, or to the `input` of an `invoke` that does not read its event.",
    );
  }
}

function checked(input: unknown = {}): Options {
  if (typeof input === 'object' && input !== null && !Array.isArray(input)) return defined(input);
  throw new ReinsError('invalid_options', 'Invalid input: expected an object of options.');
}

function inputOfInvoke(self: AnyActorRef): Options {
  const parent = parentOf(self);
  const { machine, context } = (parent?.getSnapshot() ?? {}) as Partial<AnyMachineSnapshot>;
  const invokes = (machine ? stateNodes(machine) : []).flatMap((node: AnyStateNode) => node.invoke);
  const { input } = invokes.find(({ id, src }) => id === self.id && src === self.src) ?? {};
  try {
    return Object(
      typeof input === 'function'
        ? input({ context, event: { type: 'xstate.init' }, self: parent as AnyActorRef })
        : input,
    );
  } catch {
    return {};
  }
}

/** JSON has no `undefined`, which unsets a variable. */
function withEnv(options: Options, unset: null | undefined): Options {
  if (typeof options.env !== 'object' || options.env === null) return options;
  const env = Object.entries(options.env).map(([name, value]) => [name, value ?? unset]);
  return { ...options, env: Object.fromEntries(env) };
}

function select(options: object, isWanted: (name: string, value: unknown) => boolean): Options {
  return Object.fromEntries(Object.entries(options).filter(([name, value]) => isWanted(name, value)));
}

function defined(options: object): Options {
  return select(options, (_, value) => value !== undefined);
}
