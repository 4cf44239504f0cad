import { consoleLink, withConsole } from 'agent-reins/console';
import { expect, test } from 'vitest';
import { served, TOKEN } from '../http/support.js';

async function consoleOf(http) {
  const { fetch } = withConsole((await served(undefined, { http })).handler);
  return (path, init) => fetch(new Request(`http://localhost${path}`, init));
}

test('the page and what it names are served without a token, under a policy that allows no other origin', async () => {
  const get = await consoleOf({ basePath: '/v1' });
  const page = await get('/');
  const html = await page.text();
  expect(html).toContain('data-api="./v1"');
  const named = [...html.matchAll(/(?:href|src)="(.*?)"/g)].map(([, name]) => name);
  expect(named).toEqual(['icon.svg', 'main.css', 'main.js']);
  for (const name of named) expect((await get(`/${name}`)).status).toBe(200);
  expect(await (await get('/licenses.txt')).text()).toContain('== preact ==');

  const policy = page.headers.get('content-security-policy').split('; ');
  expect(policy).toEqual(expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'"]));
  expect(policy.filter((rule) => !/^\S+ '(self|none|script)'$/.test(rule))).toEqual([]);
});

test('all else goes to the API and its guards', async () => {
  const get = await consoleOf();
  for (const path of ['/api/sessions', '/index.js', '/..%2findex.js']) expect((await get(path)).status).toBe(401);
  expect((await get('/', { method: 'POST' })).status).toBe(401);
  expect((await get('/api/sessions', { headers: { authorization: `Bearer ${TOKEN}` } })).status).toBe(200);
});

test('a link keeps any token whole, in its fragment', () => {
  const { search, hash } = new URL(consoleLink('http://localhost:1/', 'a+b&c#d?e%f'));
  expect([search, new URLSearchParams(hash.slice(1)).get('token')]).toEqual(['', 'a+b&c#d?e%f']);
});
