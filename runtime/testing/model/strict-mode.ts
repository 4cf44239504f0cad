import { z } from 'zod';

const TYPES = z.enum(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
const FORMATS = z.enum(['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid']);
const NUMBERS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minItems', 'maxItems'];

const Node: z.ZodType<{ type?: unknown; anyOf?: unknown }> = z.lazy(() =>
  z
    .strictObject({
      ...Object.fromEntries(NUMBERS.map((name) => [name, z.number()])),
      type: z.union([TYPES, z.array(TYPES)]),
      title: z.string(),
      description: z.string(),
      enum: z.array(z.unknown()),
      const: z.unknown(),
      format: FORMATS,
      pattern: z.string().refine((pattern) => !/\(\?<?[=!]/.test(pattern), 'lookaround is not supported'),
      properties: z.record(z.string(), Node),
      required: z.array(z.string()),
      additionalProperties: z.literal(false),
      items: Node,
      anyOf: z.array(Node),
      $ref: z.string().regex(/^#(\/(\$defs|definitions)\/[^/]+)?$/),
      $defs: z.record(z.string(), Node),
      definitions: z.record(z.string(), Node),
    })
    .partial()
    .superRefine((node, context) => {
      const { type, properties, required = [] } = node;
      const is = (name: string): boolean => [type].flat().some((one) => one === name);
      const faults = {
        'a schema needs a type': !type && !node.anyOf && !node.$ref,
        '$ref takes no other keyword': node.$ref && Object.keys(node).length > 1,
        'an array needs items': is('array') && !node.items,
        'additionalProperties must be false': is('object') && node.additionalProperties !== false,
        'required must list every property':
          is('object') && (!properties || `${Object.keys(properties).sort()}` !== `${required.toSorted()}`),
      };
      for (const [message, found] of Object.entries(faults)) if (found) context.addIssue({ code: 'custom', message });
    }),
);

/** Throws for a schema whose keywords or shape OpenAI's strict mode refuses. Its limits of size are not checked. */
export function checkStrictSchema(schema: unknown): void {
  const root = Node.refine(({ type, anyOf }) => type === 'object' && !anyOf, 'the root must be an object');
  const { error } = root.safeParse(schema);
  if (error) throw new Error(`strict mode refuses the schema: ${z.prettifyError(error)}`);
}
