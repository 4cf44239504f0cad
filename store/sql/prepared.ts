import type { Compilable, CompiledQuery } from 'kysely';
import type { Db } from './schema.js';

/** A statement with more is rarely repeated. */
const MAX_PARAMETERS = 100;

/**
 * A query that is built and compiled once for each shape of its values, which takes longer than SQLite needs to run it.
 * `values` is JSON. `build` may depend on which of its fields are defined and how long its lists are, and must pass
 * everything else on untouched, since it is given markers in place of strings, numbers and nulls.
 */
export function prepared<Values, Row>(
  build: (db: Db, values: Values) => Compilable<Row>,
): (db: Db, values: Values) => Promise<Row[]> {
  const byDialect = new WeakMap<object, Map<string, CompiledQuery<Row>>>();
  return async (db, values) => {
    const given: unknown[] = [];
    const shape = JSON.stringify(values, (_, value: unknown) =>
      value === undefined || (typeof value === 'object' && value !== null) ? value : `\0${given.push(value) - 1}`,
    );
    if (given.length > MAX_PARAMETERS) return (await db.executeQuery(build(db, values).compile())).rows;
    const { adapter } = db.getExecutor();
    const shapes = byDialect.get(adapter) ?? new Map<string, CompiledQuery<Row>>();
    const query = shapes.get(shape) ?? build(db, JSON.parse(shape)).compile();
    byDialect.set(adapter, shapes.set(shape, query));
    const parameters = query.parameters.map((value) =>
      typeof value === 'string' && value[0] === '\0' ? given[Number(value.slice(1))] : value,
    );
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}
