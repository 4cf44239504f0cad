import { once } from 'node:events';
import { WebSocket } from 'ws';

/** Connects, and gives all that the relay has sent once it closes. */
export async function view(url, options) {
  const socket = new WebSocket(url.replace('http', 'ws'), options);
  const messages = [];
  socket.on('message', (data) => messages.push(JSON.parse(data)));
  await once(socket, 'open');
  return { socket, all: once(socket, 'close').then(() => messages) };
}

/** The path of each actor that Stately's messages announce, such as `job/step`. */
export function pathsIn(messages) {
  const announced = messages.filter(({ type }) => type === '@xstate.actor');
  const actors = new Map(announced.map((actor) => [actor.sessionId, actor]));
  const pathOf = ({ name, parentId }) => (parentId ? `${pathOf(actors.get(parentId))}/${name}` : name);
  return announced.map(pathOf);
}

/** Adds to `texts` every string that can be reached from a value. */
export function collectTexts(start, texts) {
  const reached = new Set([start]);
  for (const value of reached) {
    if (typeof value === 'string') texts.add(value);
    if (typeof value !== 'object' || value === null) continue;
    for (const key of Reflect.ownKeys(value)) reached.add(key).add(Object.getOwnPropertyDescriptor(value, key).value);
    if (value instanceof Map || value instanceof Set) reached.add([...value]);
  }
}
