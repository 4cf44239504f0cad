import type { JsonSchema } from '../../machines/contract/index.js';

/** The keywords that shape a value. The runtime has checked that the schema is valid. */
interface Node extends JsonSchema {
  $ref?: string;
  type?: string | string[];
  enum?: unknown[];
  description?: string;
  properties?: Record<string, Node>;
  required?: string[];
  items?: Node;
  anyOf?: Node[];
  oneOf?: Node[];
  allOf?: Node[];
}

/** A schema as OpenAI's strict mode takes it, and the way back from an answer to it. */
export interface StrictSchema {
  schema: JsonSchema;
  /** The value of an answer under the first schema, or `undefined` if the text is not JSON. */
  read(text: string): unknown;
}

/** These allow shapes that strict mode has no words for. */
const INEXPRESSIBLE = /^(allOf|not|if|patternProperties|prefixItems|dependen\w+|\$dynamicRef)$/;
const KEPT = /^((exclusiveM|m)(in|ax)imum|multipleOf|(min|max)Items)$/;
/** Strict mode refuses these, or some of their values. The model reads them instead, and the runtime enforces them. */
const DESCRIBED = /^(title|pattern|format|default|examples|(min|max)(Length|Properties)|uniqueItems|contains)$/;

const LIMITS = { depth: 10, properties: 5000, enumValues: 1000, enumCharacters: 15_000, characters: 120_000 };

class Inexpressible extends Error {}

/**
 * Strict mode wants every property required, no others allowed, and `anyOf` as the only union. An optional property
 * becomes one that may be null. A schema that cannot be put so gives `undefined`.
 */
export function strictSchema(root: JsonSchema): StrictSchema | undefined {
  try {
    return { schema: translate(root), read: (text) => read(root, text) };
  } catch (error) {
    if (error instanceof Inexpressible) return undefined;
    throw error;
  }
}

function translate(root: Node): JsonSchema {
  const names = new Map<string, string>();
  const $defs: Record<string, JsonSchema> = {};
  const used = { properties: 0, enumValues: 0 };

  function reference(pointer: string): JsonSchema {
    if (pointer === '#') return { $ref: pointer };
    if (!names.has(pointer)) {
      const name = `d${names.size}`;
      names.set(pointer, name);
      $defs[name] = convert(resolve(root, pointer), 1);
    }
    return { $ref: `#/$defs/${names.get(pointer)}` };
  }

  function convert(given: Node, depth: number): JsonSchema {
    const node = plain(given);
    const { $ref, anyOf, enum: values, items } = node;
    demand(!Object.keys(node).some((key) => INEXPRESSIBLE.test(key)));
    if ($ref || anyOf) {
      demand(!node.properties && !node.required && !items && !values && !($ref && anyOf));
      const notes = describe(node);
      const options = anyOf?.map((option) => convert(option, depth)) ?? [reference($ref as string)];
      // A reference may have nothing beside it.
      return $ref && !notes.description ? (options[0] as JsonSchema) : { anyOf: options, ...notes };
    }
    const types = typesOf(node);
    const nests = types.includes('object') || types.includes('array');
    demand(types.length > 0 && !(nests && (values || depth > LIMITS.depth)));
    demand(JSON.stringify(values ?? []).length <= LIMITS.enumCharacters);
    used.enumValues += values?.length ?? 0;
    return {
      type: types.length === 1 ? types[0] : types,
      ...describe(node),
      ...Object.fromEntries(Object.entries(node).filter(([key]) => KEPT.test(key))),
      ...(values && { enum: values }),
      ...(types.includes('array') && { items: convert(items as Node, depth + 1) }),
      ...(types.includes('object') && closed(node, depth)),
    };
  }

  function closed({ properties, required = [], additionalProperties = false }: Node, depth: number): JsonSchema {
    demand(properties && additionalProperties === false && required.every((name) => Object.hasOwn(properties, name)));
    const entries = Object.entries(properties).map(([name, property]) => {
      const strict = convert(property, depth + 1);
      return [name, required.includes(name) ? strict : { anyOf: [strict, { type: 'null' }] }];
    });
    used.properties += entries.length;
    return { properties: Object.fromEntries(entries), required: Object.keys(properties), additionalProperties };
  }

  const schema = { ...convert(root, 1), ...(names.size > 0 && { $defs }) };
  demand(used.properties <= LIMITS.properties && used.enumValues <= LIMITS.enumValues);
  demand(JSON.stringify(schema).length <= LIMITS.characters);
  return schema;
}

function read(root: Node, text: string): unknown {
  const follow = (given: Node): Node => {
    const node = plain(given);
    return node.$ref ? follow(resolve(root, node.$ref)) : node;
  };
  const standsForAbsent = ({ properties = {}, required = [] }: Node, name: string, value: unknown): boolean =>
    value === null && Object.hasOwn(properties, name) && !required.includes(name) && !fits(properties[name], null);

  /** Whether the model wrote a value for this option of a union, in which case it wrote every property. */
  function fits(given: Node | undefined, value: unknown): boolean {
    const node = follow(given as Node);
    if (node.anyOf) return node.anyOf.some((option) => fits(option, value));
    if (node.enum) return node.enum.includes(value);
    if (!typesOf(node).some((type) => type.replace('integer', 'number') === typeOf(value))) return false;
    if (Array.isArray(value)) return value.every((item) => fits(node.items, item));
    if (typeOf(value) !== 'object') return true;
    const [{ properties = {} }, entries] = [node, Object.entries(value as object)];
    const isKnown = ([name, item]: [string, unknown]): boolean =>
      Object.hasOwn(properties, name) && (standsForAbsent(node, name, item) || fits(properties[name], item));
    return entries.length === Object.keys(properties).length && entries.every(isKnown);
  }

  function restore(given: Node | undefined, value: unknown): unknown {
    if (!given || typeof value !== 'object' || value === null) return value;
    const node = follow(given);
    const option = node.anyOf?.find((candidate) => fits(candidate, value));
    if (option) return restore(option, value);
    if (Array.isArray(value)) return value.map((item) => restore(node.items, item));
    const present = Object.entries(value).filter(([name, item]) => !standsForAbsent(node, name, item));
    return Object.fromEntries(present.map(([name, item]) => [name, restore(node.properties?.[name], item)]));
  }

  try {
    return restore(root, JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** A node with one spelling for a union, for a fixed value and for a reference that has a description. */
function plain(node: Node): Node {
  demand(typeOf(node) === 'object');
  const { allOf: [only, ...more] = [], oneOf, const: fixed, ...rest } = node;
  if (only) return more.length === 0 && only.$ref && !node.$ref ? plain({ ...node, allOf: [], ...only }) : node;
  demand(!(oneOf && node.anyOf));
  return { ...rest, ...(oneOf && { anyOf: oneOf }), ...(fixed !== undefined && { enum: [fixed] }) };
}

function resolve(root: Node, pointer: string): Node {
  demand(/^#(\/|$)/.test(pointer));
  const keys = pointer.split('/').slice(1);
  const unescaped = keys.map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
  return unescaped.reduce((node, key) => node?.[key] as Node, root);
}

function describe(node: Node): { description?: string } {
  const rules = Object.entries(node).filter(([key]) => DESCRIBED.test(key));
  const lines = [node.description, ...rules.map(([key, value]) => `${key}: ${JSON.stringify(value)}`)].filter(Boolean);
  return lines.length > 0 ? { description: lines.join('\n') } : {};
}

function typesOf({ type, enum: values = [] }: Node): string[] {
  return type ? [type].flat() : [...new Set(values.map(typeOf))];
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function demand(condition: unknown): asserts condition {
  if (!condition) throw new Inexpressible();
}
