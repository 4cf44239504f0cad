import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from '../cli/reins.js';
import { chatOf, outline } from './chat.js';
import { clientOf, refused, TOKEN } from './support.js';

/** Starts `reins serve` on a free port. */
async function serve(host, env) {
  const server = host.reins(['serve', '--port', '0', '--auth', 'inherit'], { env });
  const printed = once(server.child.stdout, 'data');
  let notes = '';
  server.child.stderr.on('data', (text) => {
    notes += text;
  });
  await server.shows('Ctrl-C');
  return { ...server, url: (await printed)[0].trim(), token: /Token: (\S+)/.exec(notes)[1] };
}

const touch = (name) => ({ name: 'Bash', input: { command: `echo made > ${name}` } });

test('curl runs a turn with an approval on Claude Code, and another after the server was stopped in mid-turn', async () => {
  const host = await reinsHost({
    script: [call('Bash', touch('one').input), 'Made it.', { text: 'Half', end: 'hang' }, 'Back.'],
  });
  let server = await serve(host);
  const curl = async (path, body) => {
    const args = ['-sS', '--fail-with-body', '-H', `Authorization: Bearer ${server.token}`, server.url + path];
    const env = { PATH: process.env.PATH };
    return (await promisify(execFile)('curl', [...args, ...(body ? ['-d', JSON.stringify(body)] : [])], { env }))
      .stdout;
  };
  const api = () => clientOf(fetch, new URL(server.url).origin, server.token);
  const { id } = JSON.parse(await curl('/sessions', { agent: 'claude' }));
  const { turnId } = JSON.parse(await curl(`/sessions/${id}/turns`, { prompt: 'Make a file' }));
  await api().turn(id, turnId).until('request.created');
  const [request] = JSON.parse(await curl('/requests')).requests;
  expect(request.action.command).toBe('echo made > one');
  await curl(`/requests/${request.id}/response`, { type: 'approve' });
  expect(await curl(`/sessions/${id}/turns/${turnId}/events`)).toMatch(/turn\.completed.*Made it\..*\n\n$/);
  expect(host.read('workspace/one')).toBe('made\n');

  await (await api().prompt(id)).until('turn.started');
  const stream = await api().attach(`/sessions/${id}/events`);
  await stream.until('snapshot');
  await expect.poll(() => host.model.requests.length, { timeout: 30_000 }).toBe(3);
  server.child.kill('SIGTERM');
  await stream.until('turn.interrupted');
  expect(await server.done).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Warning') });

  server = await serve(host);
  expect((await (await api().prompt(id)).until('turn.completed')).data.text).toBe('Back.');
  expect(JSON.stringify(host.model.requests.at(-1).messages)).toContain('Make a file');
});

test("the other commands act on the server's session, and take it over afterwards", async () => {
  const host = await reinsHost({ script: [call('Bash', touch('one').input), 'Made it.', 'Still here.'] });
  const server = await serve(host);
  const api = clientOf(fetch, new URL(server.url).origin, server.token);
  const { id } = await api.start({ agent: 'claude' });
  const turn = await api.prompt(id);
  const { data: request } = await turn.until('request.created');
  const run = () => host.reins(['run', '--session', id, 'More']).done;
  expect(await run()).toMatchObject({ code: 4, stderr: expect.stringContaining(`${server.child.pid}`) });
  expect((await host.reins(['respond', request.id, 'approve']).done).code).toBe(0);
  await turn.until('turn.completed');
  await api.post(`/sessions/${id}/close`);
  expect(await run()).toMatchObject({ code: 0, stdout: 'Still here.\n' });
});

test("the AI SDK client decides each of Claude Code's parallel calls", async () => {
  const host = await reinsHost({
    script: [{ text: 'Two files.', toolCalls: [touch('one'), touch('two')] }, 'Made one.'],
  });
  const server = await serve(host, { REINS_TOKEN: TOKEN });
  const chat = chatOf(clientOf(fetch, new URL(server.url).origin), { agent: 'claude' });
  await chat.sendMessage({ text: 'Make files' });
  await chat.decide({ approved: true });
  await chat.decide({ approved: false });
  expect(outline(chat)).toEqual(['Two files.', 'Bash output-available', 'Bash output-denied', 'Made one.']);
  expect(host.read('workspace/one')).toBe('made\n');
  expect(() => host.read('workspace/two')).toThrow(/ENOENT/);
  server.child.kill('SIGINT');
  expect(await server.done).toMatchObject({ code: 0, text: expect.not.stringContaining(TOKEN) });
});

test("on a terminal, the console's link holds a token that was given", async () => {
  const server = (await reinsHost()).reins(['serve', '--port', '0'], { terminal: true, env: { REINS_TOKEN: TOKEN } });
  await server.shows('Ctrl-C');
  const link = new URL(/Console: (\S+)/.exec(server.text())[1]);
  expect([link.search, link.hash]).toEqual(['', `#token=${TOKEN}`]);
  expect(await (await fetch(link)).text()).toContain('<title>Reins</title>');
  server.type('\x03');
  expect((await server.done).code).toBe(0);
});

test('a root that is no folder is a usage error', async () => {
  const { reins } = await reinsHost();
  const { code, text } = await reins(['serve', '--port', '0', '--root', 'missing']).done;
  expect([code, text]).toEqual([2, expect.stringMatching(/^error: The root .*missing is not a folder/)]);
});

test('it answers under the name that it was told to listen on', async () => {
  // A short form of the loopback address, which the Host check does not know as one.
  const server = (await reinsHost()).reins(['serve', '--port', '0', '--host', '127.1'], {
    env: { REINS_TOKEN: TOKEN },
  });
  await server.shows('/api');
  const [url, host] = /http:\/\/(127\.1:\d+)\/api/.exec(server.text());
  const request = get(`${url}/sessions`, { headers: { host, authorization: `Bearer ${TOKEN}` } });
  expect((await once(request, 'response'))[0].resume().statusCode).toBe(200);
});

test("a stored agent that is not logged in says that the user's own login will not do", async () => {
  const host = await reinsHost();
  await host.reins(['agents', 'add', 'work', 'claude']).done;
  const { stderr } = await host.reins(['run', 'work', 'Go']).done;
  expect(stderr).toMatch(/without your login\. To log in there, run: HOME=\S+\/homes\/\S+ claude auth login\n/);
  const server = await serve(host);
  const api = clientOf(fetch, new URL(server.url).origin, server.token);
  const reply = await api.post('/sessions', { agent: 'work' });
  expect(reply).toMatchObject(refused(502, 'auth', 'a home of its own, without your login. `reins doctor`'));
  expect(JSON.stringify(reply)).not.toContain('/homes/');
});
