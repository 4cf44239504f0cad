import { createRuntime } from 'agent-reins';
import { createHandler } from 'agent-reins/http';
import { table } from './table.js';

/** The server's own OpenAPI document. */
async function openApi() {
  const runtime = await createRuntime({ store: false });
  try {
    const token = 'a-token-for-the-docs';
    const request = new Request('http://localhost/api/openapi.json', { headers: { authorization: `Bearer ${token}` } });
    return await (await createHandler(runtime, { token }).fetch(request)).json();
  } finally {
    await runtime.close();
  }
}

const { paths } = await openApi();

/** The names in an operation's query and body. An optional one ends in `?`. */
function fieldsOf({ parameters = [], requestBody }) {
  const { properties = {}, required = [], $ref } = requestBody?.content['application/json'].schema ?? {};
  if ($ref) return `A \`${$ref.split('/').at(-1)}\``;
  const query = parameters.filter((parameter) => parameter.in === 'query').map(({ name }) => `?${name}`);
  const body = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  return [query.map((name) => `\`${name}\``).join(', '), body.length > 0 ? `\`{ ${body.join(', ')} }\`` : ''].join('');
}

function routes() {
  const rows = Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => [
      `\`${method.toUpperCase()} ${path}\``,
      operation.summary,
      fieldsOf(operation),
    ]),
  );
  return table(['Route', 'What it does', 'Query or body'], rows);
}

/** The generated parts of docs/http.md, by name. */
export const routeSections = { routes };
