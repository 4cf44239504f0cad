import { consoleLink } from 'agent-reins/console';
import puppeteer from 'puppeteer-core';
import { expect, onTestFinished, test } from 'vitest';
import { piece, TOKEN } from '../runtime/http/support.js';
import { scratch } from '../support/puppet.js';
import { gate, MAKE } from '../support/scripted.js';
import { programPath } from './program-path.js';
import { serveConsole } from './support.js';

/** Playwright drives only its own build of Firefox. Puppeteer drives a stock one, through WebDriver BiDi. */
async function launchFirefox() {
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: programPath('firefox-esr', 'firefox'),
    env: { PATH: process.env.PATH, HOME: scratch() },
    defaultViewport: { width: 1280, height: 800 },
  });
  onTestFinished(() => browser.close());
  return browser;
}

test('in Firefox a session is started, approved, streamed through a reload, charted and found', async () => {
  const held = gate();
  const script = [[MAKE, piece('**One**, '), held.step, piece('two.')]];
  const { server, agent } = await serveConsole(script, { http: { agents: ['scripted'] } });
  const page = await (await launchFirefox()).newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  const textsOf = (selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent.trim()));
  const reads = (selector, texts) => expect.poll(() => textsOf(selector), { timeout: 30_000 }).toEqual(texts);
  const click = (selector) => page.locator(selector).click();

  await page.goto(consoleLink(server.url, TOKEN));
  await click('a[href="#/new"]');
  await click('[name=prompt]');
  await page.keyboard.type('Build it\n');
  await reads('.request > pre', ['make']);
  await click('a[href="#/inbox"]');
  await click('.inbox-item .request:not([data-moved]) .primary');
  await reads('.empty h2', ['Nothing is waiting for you']);
  await page.evaluate(() => history.back());
  await reads('.row > .markdown strong', ['One']);
  await page.reload();
  held.open();
  await reads('.row > .markdown', ['One, two.']);
  await click('a[href$="/machines"]');
  await reads('.chart .name.lit', ['live', 'idle', 'resting']);
  await click('.top-bar a[href="#/sessions"]');
  await reads('.session-title', ['Build it']);
  await page.type('[name=search]', 'no such title');
  await reads('.empty h2', ['No session matches']);
  expect([agent.replies, faults]).toEqual([[{ type: 'approve' }], []]);
});
