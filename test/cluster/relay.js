import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/**
 * A network between one host and a database on loopback. `silence()` lets nothing through and closes nothing, until
 * `restore()`. `faults.commit` is asked at each commit, and may answer that the `request` or the `reply` is lost.
 */
export async function startRelay(databaseUrl) {
  const url = new URL(databaseUrl);
  const target = Number(url.port);
  const sockets = new Set();
  const faults = {};
  let isSilent = false;
  const server = createServer((near) => {
    const far = connect(target, '127.0.0.1');
    let loss;
    const drop = () => [near, far].map((socket) => socket.destroy());
    for (const socket of [near, far]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => isSilent || drop());
    }
    near.on('data', (bytes) => {
      if (isSilent) return;
      if (bytes.includes('commit\0')) loss = faults.commit?.();
      if (loss === 'request') drop();
      else far.write(bytes);
    });
    far.on('data', (bytes) => isSilent || (loss ? drop() : near.write(bytes)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const restore = () => {
    isSilent = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    restore();
    server.close();
  });
  url.port = server.address().port;
  const silence = () => {
    isSilent = true;
  };
  return { url: url.href, faults, silence, restore };
}
