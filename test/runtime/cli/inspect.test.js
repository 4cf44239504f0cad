import { once } from 'node:events';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { reinsHost } from './reins.js';

const urlIn = (text) => /http:\/\/127\.0\.0\.1:\d+\/\?token=\w+/.exec(text)[0];

/** The states of the turn machine that the relay sends before it closes. */
async function turnStates(url) {
  const socket = new WebSocket(url.replace('http', 'ws'));
  const messages = [];
  socket.on('message', (data) => messages.push(JSON.parse(data)));
  await once(socket, 'close');
  expect(JSON.stringify(messages)).not.toMatch(/quince|sk-ant/);
  const { sessionId } = messages.find(({ name }) => name === 'turn');
  return messages.filter((message) => message.sessionId === sessionId).map(({ snapshot }) => snapshot?.value);
}

test('--inspect gives an address at which the turn can be watched, and ends with the turn', async () => {
  let go;
  const host = await reinsHost({ script: [{ text: [new Promise((resolve) => (go = resolve)), 'A quince.'] }] });
  const run = host.run(['Name a quince', '--inspect']);
  const [notes] = await once(run.child.stderr, 'data');
  const states = turnStates(urlIn(notes));
  await host.model.nextRequest();
  go();
  expect(await states).toContain('completed');
  expect((await run.done).code).toBe(0);
});

test.runIf(process.platform === 'linux')(
  'on a terminal a browser gets a link that works once, and is waited for',
  async () => {
    const host = await reinsHost({ script: ['A quince.'] });
    const BROWSER = host.write('browser', `#!/bin/sh\necho "$1" > '${host.root}/link'\n`, 0o755);
    const run = host.run(['Name a quince', '--inspect'], { terminal: true, env: { BROWSER } });
    await run.shows('Waiting for the inspector');
    const link = await expect
      .poll(() => host.read('link'))
      .toContain('\n')
      .then(() => host.read('link').trim());
    const page = await fetch(link);
    expect([page.status, (await fetch(link)).status]).toEqual([200, 403]);
    expect(await turnStates(page.url)).toContain('completed');
    const { code, text } = await run.done;
    expect([code, urlIn(text)]).toEqual([0, page.url]);
  },
);
