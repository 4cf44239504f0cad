import { OpenAPIRegistry, OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import manifest from '#embedded/package';
import type { Route } from './route.js';
import { errorBody } from './schemas.js';

/** The OpenAPI 3.1 document of some routes. */
export function openApiOf(routes: readonly Route[], basePath: string): object {
  const { version = '' } = manifest;
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  for (const route of routes) registry.registerPath(operationOf(route));
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Reins', version },
    servers: [{ url: basePath || '/' }],
    security: [{ token: [] }],
  });
}

function operationOf({ name, method, path, summary, query, headers, body, reply, status }: Route): RouteConfig {
  const json = (schema: z.ZodType) => ({ content: { 'application/json': { schema } } });
  const params = z.object(Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, key]) => [key, z.string()])));
  const success =
    typeof reply === 'string'
      ? { description: reply, content: { 'text/event-stream': { schema: z.string() } } }
      : { description: 'Done.', ...(reply && json(reply)) };
  return {
    operationId: name,
    method,
    path,
    summary,
    request: { params, query, headers, body: body && { required: !body.safeParse({}).success, ...json(body) } },
    responses: {
      [status ?? (reply ? 200 : 204)]: success,
      default: { description: 'A failure.', ...json(errorBody) },
    },
  };
}
