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
