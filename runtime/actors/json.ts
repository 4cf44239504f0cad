import type { AnyActorRef } from 'xstate';
import { type ErrorInfo, ReinsError } from '../index.js';

// Snapshots as JSON. Whatever would not come back as it went in is refused, but for two things that machines often keep.

const ERROR = 'reins$$error';
const ACTOR = 'reins$$actor';
/** A key of the user's that begins as those two do is stored with one more `$`. */
const MARK = 'reins$$';

type Path = (string | number)[];

/** The ids that lead from a workflow's root to an actor, or nothing for an actor that is not the workflow's. */
export type AddressOf = (actor: AnyActorRef) => string[] | undefined;

/** A place in a decoded value that is to hold the actor at an address. */
export interface ActorSlot {
  address: string[];
  fill(actor: AnyActorRef | undefined): void;
}

/** A part of a value that will not change, so that `encode` copies it only once. */
export class Fixed {
  readonly value: object;
  copy?: unknown;

  constructor(value: object) {
    this.value = value;
  }
}

/** A copy of a value that JSON can hold. Fails with `invalid_options`, and the path of the first part that it cannot. */
export function encode(root: unknown, addressOf: AddressOf = () => undefined): unknown {
  const path: Path = [];
  const ancestors: object[] = [];
  const refuse = (what: string): never => {
    const advice = 'Keep it as plain data, or outside the machine.';
    throw new ReinsError('invalid_options', `${describe(path)} is ${what}, which JSON cannot hold. ${advice}`);
  };
  const inside = (key: string | number, value: unknown): unknown => {
    path.push(key);
    const copy = value === undefined ? refuse('undefined') : copyOf(value);
    path.pop();
    return copy;
  };
  const copyOf = (value: unknown): unknown => {
    if (typeof value === 'number' && !Number.isFinite(value)) refuse(String(value));
    if (typeof value === 'function' || typeof value === 'bigint' || typeof value === 'symbol')
      refuse(`a ${typeof value}`);
    if (typeof value !== 'object' || value === null) return value;
    if (value instanceof Fixed) {
      value.copy ??= copyOf(value.value);
      return value.copy;
    }
    if (value instanceof ReinsError) return { [ERROR]: true, ...value.toJSON() };
    if (isActor(value)) return { [ACTOR]: addressOf(value) ?? refuse('an actor of another system') };
    if (!Array.isArray(value) && !isPlain(value)) refuse(`an instance of ${value.constructor?.name || 'a class'}`);
    if (ancestors.includes(value)) refuse('a reference to an object that contains it');
    ancestors.push(value);
    const copy = Array.isArray(value) ? [...value].map((item, index) => inside(index, item)) : fieldsOf(value);
    ancestors.pop();
    return copy;
  };
  // Every commit walks the whole context, and a spread is several times faster than building an object from its entries.
  const fieldsOf = (value: object): object => {
    const copy: Record<string, unknown> = { ...value };
    const keys = Object.keys(copy);
    for (const key of keys) {
      const item = copy[key];
      if (item === undefined) delete copy[key];
      else if (typeof item !== 'string' && typeof item !== 'boolean' && !Number.isFinite(item))
        copy[key] = inside(key, item);
    }
    if (!keys.some((key) => escaped(key) !== key)) return copy;
    return Object.fromEntries(Object.entries(copy).map(([key, item]) => [escaped(key), item]));
  };
  return copyOf(root);
}

/** Whether `encode` takes a value. */
export function isStorable(value: unknown, addressOf?: AddressOf): boolean {
  try {
    encode(value, addressOf);
    return true;
  } catch {
    return false;
  }
}

/** Turns what `encode` made back into what it was, in place. The actors may not exist yet, so this gives their slots. */
export function decode(value: object, slots: ActorSlot[] = []): ActorSlot[] {
  for (const [key, item] of withOwnKeys(value)) {
    if (typeof item !== 'object' || item === null) continue;
    const fill = (revived: unknown): void => void Reflect.set(value, key, revived);
    if (ERROR in item) fill(ReinsError.fromJSON(item as ErrorInfo));
    else if (ACTOR in item) slots.push({ address: item[ACTOR], fill });
    else decode(item, slots);
  }
  return slots;
}

function escaped(key: string): string {
  return key.startsWith(MARK) ? `${MARK}$${key.slice(MARK.length)}` : key;
}

/** The entries of a stored object, once it has its own keys back. */
function withOwnKeys(value: object): ReturnType<typeof Object.entries> {
  const renamed = Object.entries(value).filter(([key]) => key.startsWith(MARK));
  for (const [key] of renamed) Reflect.deleteProperty(value, key);
  for (const [key, item] of renamed) Reflect.set(value, MARK + key.slice(MARK.length + 1), item);
  return Object.entries(value);
}

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

function isActor(value: object): value is AnyActorRef {
  return 'system' in value && 'send' in value && typeof (value as AnyActorRef).getSnapshot === 'function';
}

function describe(path: Path): string {
  const step = (key: string | number): string =>
    /^[a-z_$][\w$]*$/i.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join('').replace(/^\./, '');
}
