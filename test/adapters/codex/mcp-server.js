import { createInterface } from 'node:readline';

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const tool = { name: 'ask', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } };
const finish = (id, value) => send({ id, result: { content: [{ type: 'text', text: JSON.stringify(value) }] } });
let callId;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === 'initialize') {
    const serverInfo = { name: 'forms', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === 'tools/list') send({ id, result: { tools: [tool] } });
  else if (method === 'tools/call' && params.arguments.form) {
    callId = id;
    send({ id: 'form', method: 'elicitation/create', params: params.arguments.form });
  } else if (method === 'tools/call') finish(id, 'no form');
  else if (id === 'form') finish(callId, result);
  else if (id !== undefined) send({ id, error: { code: -32601, message: 'Unknown method' } });
}
