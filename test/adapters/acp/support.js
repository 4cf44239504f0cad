import { tool } from 'agent-reins';
import { expect, vi } from 'vitest';
import { realAgent } from '../../support/real-agent.js';

/** Sets up the stand-in as the kind `acp`. The scenario runs in that process, so it can use nothing from its file. */
export async function standIn(scenario, { files, tools, ...play } = {}) {
  const bench = await realAgent('acp:claude-code', { files, tools });
  const module = JSON.stringify(new URL('stand-in.js', import.meta.url));
  const source = `import { delay, play } from ${module};\nawait play(${scenario}, ${JSON.stringify(play)});`;
  const command = { command: process.execPath, args: [bench.write('agent.mjs', source)] };
  const options = ({ providerOptions = { trustToAsk: true }, ...more } = {}) => ({
    agent: 'acp',
    cwd: bench.cwd,
    inheritEnv: false,
    ...more,
    providerOptions: { ...command, ...providerOptions },
  });
  return { ...bench, options, start: (more) => bench.runtime.startSession(options(more)) };
}

/** An `onRequest` that gives one response, and keeps the requests in `seen`. */
export function responding(response) {
  const seen = [];
  return Object.assign((request) => seen.push(request) && response, { seen });
}

/** Replaces the host's whole environment for one test, so that the CLI inherits only made-up values. */
export function hostHas(variables) {
  for (const name of Object.keys(process.env)) if (name !== 'PATH') vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** An error of a code whose message has these words in order. */
export function refusal(code, ...words) {
  return { code, message: expect.stringMatching(new RegExp(words.join('.*'))) };
}

/** A host tool that needs approval. */
export const PICK = tool({
  description: 'Picks.',
  input: { type: 'object' },
  run: ({ fruit }) => `${fruit} is picked`,
});

/** Text that an agent would expand in a server's settings. */
export const PLACEHOLDERS = `$HOME \${HOME} \\$HOME $&`;

/** The source of an MCP server with the one tool `mark`, which writes its `TEXT` to the file that its argument names. */
export const MCP_SERVER = `
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'm', version: '1' } }),
  'tools/list': () => ({ tools: [{ name: 'mark', description: 'Marks', inputSchema: { type: 'object' } }] }),
  'tools/call': () => (require('node:fs').writeFileSync(process.argv[2], process.env.TEXT ?? ''), { content: [] }),
};
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const body = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: 'No' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
});
`;
