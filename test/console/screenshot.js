// Takes the picture in docs/console.md, of the demo. Part of `npm run console:screenshot`.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { checkout } from '../setup/checkout.js';
import { launchChromium } from './chromium.js';

const argv = ['docs/examples/demo/console.js', '--executable', 'test/agents/node_modules/.commands/claude'];
const browser = await launchChromium();
const demo = spawn(process.execPath, argv, { cwd: checkout, stdio: ['ignore', 'pipe', 'inherit'] });
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 940 } });
  await page.goto(await linkOf(demo));
  await page.getByRole('link', { name: 'Fix the median' }).click();
  await page.getByRole('link', { name: 'Machines' }).click();
  await page.getByRole('button', { name: /^turn/ }).click();
  await page.getByRole('button', { name: 'Approve', exact: true }).click();
  await page.getByText('wants to run a command').waitFor();
  await page.locator('.state.lit[data-state$=awaitingInput]').waitFor();
  await page.locator('.count').waitFor();
  await page.mouse.move(0, 0);
  await page.evaluate(hideThrowawayFolder);
  await page.screenshot({ path: join(checkout, 'docs/console.png'), animations: 'disabled' });
} finally {
  demo.kill();
  await browser.close();
}

async function linkOf({ stdout }) {
  for await (const line of createInterface(stdout)) if (line.startsWith('Console: ')) return line.split(' ')[1];
  throw new Error('The demo ended without a link.');
}

function hideThrowawayFolder() {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replace(/\S*reins-demo-\w+/g, '~');
}
