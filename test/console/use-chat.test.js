import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listen } from 'agent-reins/http';
import { build } from 'esbuild';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { piece, served, TOKEN } from '../runtime/http/support.js';
import { checkout } from '../setup/checkout.js';
import { gate, MAKE } from '../support/scripted.js';
import { button, reads, say, useBrowser } from './support.js';

const { open } = useBrowser();
let script;

beforeAll(async () => {
  const [, hook] = /```jsx\n(.*?)```/s.exec(readFileSync(join(checkout, 'docs/http.md'), 'utf8'));
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /^manual$/ }, ({ path }) => ({ path, namespace: 'manual' }));
    onLoad({ filter: /./, namespace: 'manual' }, () => ({
      contents: hook.replace("'claude'", "'scripted'"),
      resolveDir: checkout,
    }));
  };
  const { outputFiles } = await build({
    entryPoints: [join(checkout, 'test/console/use-chat-page.jsx')],
    ...{ bundle: true, minify: true, write: false, jsx: 'automatic', plugins: [{ name: 'manual', setup }] },
  });
  script = outputFiles[0].text;
});

/** The manual's hook in a page, beside the API of a scripted agent. */
async function chatPage(steps) {
  const host = await served(steps);
  const files = {
    '/': ['text/html', '<!doctype html><body><script src="/page.js"></script>'],
    '/page.js': ['text/javascript', script],
  };
  const fetch = (request, ...more) => {
    const [type, text] = files[new URL(request.url).pathname] ?? [];
    const headers = { 'content-type': `${type}; charset=utf-8` };
    return type ? new Response(text, { headers }) : host.handler.fetch(request, ...more);
  };
  const server = await listen({ ...host.handler, fetch });
  onTestFinished(() => server.close());
  const page = await open(`${server.url}/#chat=first&token=${TOKEN}`);
  return { ...host, page, shows: (...texts) => reads(page.locator('p'), texts) };
}

const ready = (page) => page.locator('[data-status=ready]').waitFor();

test("React's useChat comes back from a reload at an approval, in a stream, and at the end", async () => {
  const { step, open: goOn } = gate();
  const { page, shows, agent } = await chatPage([['Building.', MAKE, piece('One, '), step, piece('two.')]]);
  await say(page, 'Build');
  await shows('Build', 'Building.', 'shell approval-requested');
  await page.reload();
  await button(page, 'Approve').click();
  await shows('Build', 'Building.', 'shell output-available', 'One,');
  await page.reload();
  await page.locator('[data-status=streaming]').waitFor();

  // Refused a history, the page keeps what the stream has built.
  await page.route('**/messages', (route) => route.fulfill({ status: 503, json: {} }));
  goOn();
  await ready(page);
  const streamed = await page.evaluate('messages');
  await page.unrouteAll({ behavior: 'wait' });
  await page.reload();
  await shows('Build', 'Building.', 'shell output-available', 'One, two.');
  expect(await page.evaluate('messages')).toEqual(streamed);
  expect([agent.prompts, agent.replies]).toEqual([['Build'], [{ type: 'approve' }]]);
});

test('an approval loses its button when it is passed over or settled elsewhere, and Stop ends the turn', async () => {
  const { page, shows, runtime } = await chatPage([MAKE, [MAKE, piece('So'), { hang: true }]]);
  await say(page, 'One');
  await shows('One', 'shell approval-requested');
  await ready(page);
  await say(page, 'Two');
  await shows('One', 'shell output-denied', 'Two', 'shell approval-requested');

  await runtime.respond((await runtime.listRequests())[0].id, { type: 'deny' });
  await page.evaluate(() => dispatchEvent(new Event('focus')));
  await shows('One', 'shell output-denied', 'Two', 'shell output-denied', 'So');
  await page.locator('[data-status=streaming]').waitFor();
  await button(page, 'Stop').click();
  await ready(page);
  expect(await page.evaluate('messages.at(-1).metadata.status')).toBe('cancelled');
});
