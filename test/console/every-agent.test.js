import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen } from 'agent-reins/http';
import { agentProfile } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { FORMS } from '../adapters/codex/support.js';
import { call, realAgent } from '../support/real-agent.js';
import { button, messages, reads, say, sees, useBrowser } from './support.js';

const { open } = useBrowser();

/** Claude Code and Codex have longer tests below. */
const KINDS = ['pi', 'opencode', 'acp:claude-code', 'acp:codex', 'acp:gemini'];
const [BAD, GOOD] = ['sk-ant-made-up-and-revoked', 'sk-ant-made-up-and-valid'];

/** Adds the agent `work` through the page, and starts a session on it. The model takes only the good key. */
async function startedWith(kind, key, defaults = {}) {
  const script = ({ credential }) => (credential === GOOD ? 'Done.' : { error: { kind: 'auth' } });
  const real = await realAgent(kind, { script });
  const runtime = await createRuntime({ stateDir: join(real.root, 'state') });
  const handler = withConsole(createHandler(runtime, { roots: [real.cwd], manageAgents: true }));
  const server = await listen(handler);
  onTestFinished(() => Promise.all([runtime.close(), server.close()]));
  const {
    agent: _agent,
    auth: _auth,
    model = '',
    ...offline
  } = real.options({ ...agentProfile(kind).fewRetries, ...defaults });

  const page = await open(consoleLink(server.url, handler.token));
  await page.getByRole('link', { name: 'Agents' }).click();
  await page.getByLabel('Name').fill('work');
  await page.getByLabel('Type').selectOption(kind);
  await page.getByLabel('Model').fill(model);
  await page.getByLabel('Account').selectOption('apiKey');
  await page.locator('[name=secret]').fill(key);
  await button(page, 'Add agent').click();
  await button(page, 'Edit work').waitFor();
  // Only the operator can say where the program and the model service are.
  await runtime.agents.update('work', offline);

  await page.goto(`${server.url}/#/new`);
  await page.getByLabel('Agent').selectOption('work');
  await button(page, 'Start').click();
  await sees(page, 'Nothing has been said yet');
  return { ...real, page };
}

test.each(KINDS)('a session on %s answers, with a key that was added through the page', async (kind) => {
  const { page } = await startedWith(kind, GOOD);
  await say(page, 'Go');
  await sees(page, 'Turn completed');
  await reads(messages(page), ['Done.']);
});

test('a session on claude gets past a bad key and onto another model, in one conversation', async () => {
  const { page, model } = await startedWith('claude', BAD);
  await say(page, 'Remember quinces');
  await sees(page, 'Turn failed');

  await page.getByRole('link', { name: 'Agents' }).click();
  await button(page, 'Edit work').click();
  await page.getByRole('listitem').locator('[name=secret]').fill(GOOD);
  await button(page, 'Save').click();
  await button(page, 'Edit work').waitFor();
  await page.goBack();
  const { other } = agentProfile('claude').models;
  await button(page, 'Model').click();
  await page.getByLabel('Model').fill(other);
  await button(page, 'Use this model').click();
  await sees(page.locator('.session > header .name'), other);

  await say(page, 'Go on');
  await sees(page, 'Turn completed');
  await reads(messages(page).last(), ['Done.']);
  await sees(page, 'now uses its new credential');
  expect(model.requests.at(-1)).toMatchObject({ credential: GOOD, model: other });
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('quinces');
  expect(await page.content()).not.toMatch(/made-up-and/);
});

test("an MCP server's form is filled in on the page without its optional fields, and a bad entry is refused there", async () => {
  const { page, model } = await startedWith('codex', GOOD, { mcpServers: { forms: FORMS } });
  const properties = {
    size: { type: 'string', title: 'Size', enum: ['small', 'large'] },
    count: { type: 'integer', title: 'Count' },
    wrap: { type: 'string', enum: ['paper'] },
    note: { type: 'string' },
  };
  const form = { message: 'Order', requestedSchema: { type: 'object', properties, required: ['size', 'count'] } };
  model.add(call('mcp__forms.ask', { form }));
  await say(page, 'Order some');
  await button(page, 'Approve').click();
  for (const label of ['large', 'paper', 'No answer']) await page.getByLabel(label).check();
  await page.getByLabel('Your answer').first().fill('many');
  await button(page, 'Answer').click();
  expect(await page.getByRole('alert').textContent()).toMatch(/"Count" must be a (whole )?number/);
  await page.getByLabel('Your answer').first().fill('3');
  await button(page, 'Answer').click();
  await sees(page, 'Turn completed');
  const [{ text }] = model.requests.at(-1).toolResults;
  for (const entry of ['"size":"large"', '"count":3']) expect(text.replaceAll('\\', '')).toContain(entry);
  expect(text).not.toMatch(/wrap|note/);
});
