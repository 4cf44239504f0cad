import { SECRET_OPTIONS } from '../contract/secret-options.js';

const MAX_DEPTH = 12;

/**
 * A copy of a value that JSON can hold, and that has no field with the name of a secret option at any depth: a machine
 * often keeps an actor's input in its context, or gets it in an event. It never throws.
 */
export function plainData(value: unknown, above: unknown[] = []): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (typeof value === 'function' || typeof value === 'symbol') return undefined;
  if (typeof value !== 'object' || value === null) return value;
  if (above.includes(value) || above.length >= MAX_DEPTH) return '[…]';
  try {
    return copyOf(value, (inner) => plainData(inner, [...above, value]));
  } catch {
    return '[unreadable]';
  }
}

function copyOf(value: object, copy: (inner: unknown) => unknown): unknown {
  if ('getInitialSnapshot' in value) return '[actor logic]';
  if ('toJSON' in value && typeof value.toJSON === 'function') return copy(value.toJSON());
  if (value instanceof Error) return { name: value.name, message: value.message };
  if (Array.isArray(value) || value instanceof Set) return [...value].map((item) => copy(item) ?? null);
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
  // A client or a connection may hold credentials under any name.
  if (!isPlain && !(value instanceof Map)) return `[${value.constructor.name}]`;
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  const copies = entries.map(([name, item]) => [name, SECRET_OPTIONS.includes(name) ? undefined : copy(item)]);
  return Object.fromEntries(copies.filter(([, item]) => item !== undefined));
}
