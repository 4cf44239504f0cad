import { expect, test } from 'vitest';
import { command } from '../../support/rulings.js';
import { refused, served } from './support.js';

test.each([
  ['read-only', { allow: [{ edit: 'docs/**' }] }],
  ['read-only', { ask: ['make'] }],
  ['allow-edits', { allow: ['make'] }],
  ...['../*', '/etc', '~/x', '.{.,}/x'].map((path) => ['allow-edits', { allow: [{ read: path }] }]),
  ['allow-edits', { allow: [{ network: '*' }] }],
])("under the ceiling %s, a client's rules %j are forbidden", async (maxPermissions, rules) => {
  const { api, launches } = await served(undefined, { http: { maxPermissions } });
  expect(await api.post('/sessions', { agent: 'scripted', rules })).toMatchObject(
    refused(403, 'forbidden', 'The rule'),
  );
  expect(launches).toEqual([]);
});

test("a client's rules hold within the ceiling, and a malformed one is named", async () => {
  const { api, agent } = await served([[command('rm x'), { tool: 'edit', action: { type: 'edit', paths: ['a.md'] } }]]);
  const { id } = await api.start({
    permissions: 'read-only',
    rules: { allow: [{ edit: '*.{md,txt}' }], deny: ['rm *'] },
  });
  const { data } = await (await api.prompt(id)).until('turn.completed');
  expect([data.denied.map(({ rule }) => rule), agent.replies[1]]).toEqual([['rm *'], { type: 'approve' }]);
  const malformed = await api.post('/sessions', { agent: 'scripted', rules: { deny: ['a | b'] } });
  expect(malformed).toMatchObject(refused(400, 'invalid_options', '"a | b"'));
});

test.each([
  ['allow-edits', 403],
  ['allow-all', 200],
])('under the ceiling %s, an approval with a rule for commands gets %i', async (maxPermissions, status) => {
  const { api, agent } = await served([['make a', 'make b'].map(command)], { http: { maxPermissions } });
  const turn = await api.prompt((await api.start()).id);
  const { data } = await turn.until('request.created');
  const response = { type: 'approve', scope: 'session', rule: 'make *' };
  expect((await api.post(`/requests/${data.id}/response`, response)).status).toBe(status);
  if (status === 200) await turn.until('turn.completed');
  expect(agent.replies).toHaveLength(status === 200 ? 2 : 0);
});

const file = (type, ...paths) => ({ tool: 'file', action: { type, paths } });
const fetching = (url) => ({ tool: 'fetch', action: { type: 'network', url } });

/** Puts each call to a client in turn, and gives what the server suggests for it. */
async function suggestionsFor(calls, { maxPermissions, rules }) {
  const { api, start } = await served([calls], { http: { maxPermissions } });
  const suggestions = [];
  for await (const { type, data } of (await (await start({ rules })).send('Go')).events()) {
    if (type !== 'request.created') continue;
    suggestions.push((await api.get(`/requests/${data.id}/rule`)).body);
    await api.post(`/requests/${data.id}/response`, { type: 'deny' });
  }
  return suggestions;
}

test('a suggested rule is exactly the action, and there is none where a rule would cover more', async () => {
  const cases = [
    [command('npm test 2>&1'), 'npm test'],
    [command(`grep "a b" '*' "it's" 'x?'`), `grep 'a b' '*' "it's" 'x?'`],
    ...['rm *', 'rm $X', 'a && b', 'a | b', 'a > b', 'X=1 a', 'sudo a', 'sh -c a', 'a $(b)', ''].map((text) => [
      command(text),
    ]),
    [{ tool: 'shell', action: { type: 'command', command: 'rm -r build', paths: ['other'] } }],
    [file('edit', 'src/a.ts'), { edit: 'src/a.ts' }],
    [file('edit', '!a'), { edit: './!a' }],
    [file('read', '/usr/share/a.txt'), { read: '/usr/share/a.txt' }],
    ...[['*.ts'], ['{a,b}'], ['[a]'], ['.'], ['a/../b'], ['~'], ['a', 'b']].map((paths) => [file('edit', ...paths)]),
    [file('read', '/')],
    [fetching('https://example.com/docs?q=1'), { network: 'https://example.com:443/docs' }],
    ...['https://example.com/*', 'https://example.com/%2A', 'file:///etc', undefined].map((url) => [fetching(url)]),
    [{ tool: 'mcp__github__search' }, { tool: 'mcp__github__search' }],
    [{ tool: 'mcp__*' }],
  ];
  const found = await suggestionsFor(
    cases.map(([call]) => call),
    { maxPermissions: 'allow-all' },
  );
  expect(found.map(({ rule }) => rule)).toEqual(cases.map(([, rule]) => rule));
});

test('nothing is suggested that an ask rule would overrule, or that the ceiling refuses', async () => {
  const calls = [command('git push'), fetching('https://example.com'), command('make'), file('edit', 'a')];
  expect(await suggestionsFor(calls, { rules: { ask: ['git push *'] } })).toEqual([
    { canWiden: false },
    { canWiden: false },
    { rule: 'make', canWiden: false },
    { rule: { edit: 'a' }, canWiden: true },
  ]);
});

test('under a lower ceiling, an approval takes the rule for its own command and for no other', async () => {
  const { api, agent } = await served([['make a', 'make a 2>&1'].map(command)]);
  const turn = await api.prompt((await api.start()).id);
  const { data } = await turn.until('request.created');
  const approve = (rule) => api.post(`/requests/${data.id}/response`, { type: 'approve', scope: 'session', rule });
  expect([(await approve('make b')).status, (await approve('make a')).status]).toEqual([403, 200]);
  await turn.until('turn.completed');
  expect(agent.replies).toHaveLength(2);
});
