import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';

const SESSION = '00000000-0000-4000-8000-000000000000';
const HANDSHAKE = {
  ...{ account: { apiProvider: 'bedrock' }, current_permission_mode: 'default', commands: [], models: [] },
  ...{ sources: [], applied: { model: 'any' } },
};
const DELTAS_PER_WRITE = 200;

/**
 * A `claude` whose prompt is `{ deltas, characters, perSecond? }` as JSON. Its program only relays bytes to this
 * process, so hundreds of it fit on one machine.
 */
export async function startStandIn(folder) {
  const server = createServer({ noDelay: true }, (socket) => {
    const send = (...frames) => socket.write(frames.map(lineOf).join(''));
    socket.on('error', () => {}).unref();
    createInterface(socket)
      .on('error', () => {})
      .on('line', (line) => {
        const { type, request_id, uuid, message } = JSON.parse(line);
        if (type === 'user') answer(socket, send, uuid, JSON.parse(message.content[0].text));
        else send({ type: 'control_response', response: { subtype: 'success', request_id, response: HANDSHAKE } });
      });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const executable = join(folder, 'claude');
  const relay = `exec 3<> /dev/tcp/127.0.0.1/${server.address().port}\ncat <&3 &\ncat >&3\nkill $!`;
  writeFileSync(executable, `#!/bin/bash\n${relay}\n`, { mode: 0o755 });
  server.unref();
  return executable;
}

async function answer(socket, send, uuid, { deltas, characters, perSecond }) {
  const id = 'msg_01MadeUpMadeUpMadeUpMade';
  const ids = { session_id: SESSION, parent_tool_use_id: null, uuid: SESSION, api_message_id: id };
  const stream = (event) => ({ type: 'stream_event', event, ...ids });
  // It has the key's first letter about as often as prose does.
  const text = 'plum sauce '.repeat(Math.ceil(characters / 11)).slice(0, characters);
  const delta = lineOf(stream({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } }));
  send(
    { type: 'command_lifecycle', command_uuid: uuid, state: 'started' },
    { type: 'system', subtype: 'init' },
    stream({ type: 'message_start', message: { id } }),
    stream({ type: 'content_block_start', index: 0, content_block: { type: 'text' } }),
  );
  // Sessions that began together would otherwise share every wake-up.
  const began = performance.now() + (perSecond ? (Math.random() * 1000) / perSecond : 0);
  for (let sent = 0; sent < deltas; ) {
    const count = perSecond ? 1 : Math.min(DELTAS_PER_WRITE, deltas - sent);
    if (perSecond) await delay(began + (sent * 1000) / perSecond - performance.now());
    if (!socket.write(delta.repeat(count))) await once(socket, 'drain');
    sent += count;
  }
  send(
    { type: 'assistant', message: { id, content: [{ type: 'text', text: text.repeat(deltas) }] } },
    { type: 'result', subtype: 'success', result: 'Done.', user_message_uuids: [uuid] },
  );
}

function lineOf(frame) {
  return `${JSON.stringify({ ...frame, session_id: SESSION })}\n`;
}
