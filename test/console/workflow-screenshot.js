// Takes the README's picture: its own machine, on the real Claude Code with a scripted model. Part of `npm run console:screenshot`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen } from 'agent-reins/http';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { agentPath } from '../agents/install.js';
import { blocksOf } from '../docs/blocks.js';
import { linkPackages } from '../docs/link-packages.js';
import { checkout } from '../setup/checkout.js';
import { launchChromium } from './chromium.js';

const PLAN = `median() sorts its numbers as text, so 10 comes before 2.

1. Give sort() a numeric comparator in median.js.
2. Add a test for a list of even length.`;

const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-picture-')));
const [cwd, home] = ['project', 'home'].map((name) => join(root, name));
for (const folder of [cwd, home]) mkdirSync(folder);
linkPackages(cwd);

const model = await startScriptedModel(() => PLAN);
const runtime = await createRuntime({ store: join(cwd, 'agents.db') });
const handler = withConsole(createHandler(runtime, { roots: [cwd] }));
const server = await listen(handler);
const browser = await launchChromium();

const { env, auth } = offlineOptions('claude', { model, home });
const PATH = [dirname(agentPath('claude')), env.PATH].join(delimiter);
const program = spawn(process.execPath, ['--input-type=module', '--eval', blocksOf('README.md')[1].code], {
  cwd,
  env: { ...env, PATH, ANTHROPIC_API_KEY: auth.apiKey },
  stdio: 'inherit',
});
const ended = once(program, 'exit');
try {
  const page = await browser.newPage({ viewport: { width: 1100, height: 620 } });
  await page.goto(consoleLink(server.url, handler.token));
  await page.getByRole('link', { name: 'Workflows' }).click();
  await page.getByRole('link', { name: 'fix-42' }).click();
  await page.locator('.chart .name.lit', { hasText: 'confirming' }).waitFor();
  await page.getByRole('button', { name: 'Approve', exact: true }).waitFor();
  await page.locator('.count').waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(checkout, 'docs/workflow.png'), animations: 'disabled' });
} finally {
  program.kill();
  await Promise.all([ended, browser.close(), runtime.close(), server.close(), model.close()]);
  rmSync(root, { recursive: true });
}
