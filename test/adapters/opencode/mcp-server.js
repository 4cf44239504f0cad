// An MCP server on stdio. Its argument makes it `empty` of tools, or `slow` to list them.
import { createInterface } from 'node:readline';

const [manner] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const tools = manner === 'empty' ? [] : ['look', 'ask'].map((name) => ({ name, inputSchema: { type: 'object' } }));
const text = (words) => [{ type: 'text', text: words }];
let asking;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === 'initialize') {
    const serverInfo = { name: 'fixture', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === 'tools/list') setTimeout(send, manner === 'slow' ? 500 : 0, { id, result: { tools } });
  else if (params?.name === 'look') {
    send({ id, result: { content: text('Seen.'), structuredContent: { env: process.env } } });
  } else if (params?.name === 'ask') {
    asking = id;
    const requestedSchema = { type: 'object', properties: { fruit: { type: 'string' } } };
    send({ id: 'form', method: 'elicitation/create', params: { message: 'Which?', requestedSchema } });
  } else if (id === 'form') send({ id: asking, result: { content: text(result.action) } });
}
