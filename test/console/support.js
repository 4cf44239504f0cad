import { consoleLink, withConsole } from 'agent-reins/console';
import { listen } from 'agent-reins/http';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { served, TOKEN } from '../runtime/http/support.js';
import { launchChromium } from './chromium.js';

/** Gives a test file a browser, and the functions that open pages in it. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    // The headless shell has the same engine, and opens a page for a fraction of the work.
    browser = await launchChromium(['chromium-headless-shell', 'chromium']);
  });
  afterAll(() => browser?.close());

  /** The test fails if the page throws, breaks its policy, calls another origin, or puts a token in a URL. */
  async function open(link, options) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(30_000);
    const { origin, hash } = new URL(link);
    const token = /token=(.*)/.exec(hash)?.[1] ?? TOKEN;
    const faults = [];
    context.on('weberror', (fault) => faults.push(fault.error().stack));
    context.on('console', (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    context.on('request', (request) => {
      if (!request.url().startsWith(`${origin}/`) || request.url().includes(token)) faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(link);
    return page;
  }

  /** The console on a scripted agent. `show(session)` opens a session's page. */
  async function consoleOn(script, { browser: options, ...setup } = {}) {
    const host = await serveConsole(script, setup);
    const page = await open(consoleLink(host.server.url, TOKEN), options);
    const go = (path) => page.goto(`${host.server.url}/#/${path}`);
    return { ...host, page, go, show: ({ id }) => go(`sessions/${encodeURIComponent(id)}`) };
  }

  return { open, consoleOn };
}

/** A server with the console, for the current test. */
export async function serveConsole(script, { port, ...setup } = {}) {
  const host = await served(script, setup);
  const server = await listen(withConsole(host.handler), { port });
  onTestFinished(() => server.close());
  return { ...host, server };
}

export const PHONE = { viewport: { width: 320, height: 740 }, isMobile: true, hasTouch: true };

export const button = (page, name) => page.getByRole('button', { name, exact: true });

/** Waits until some text is on show. */
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

/** Waits until the texts of some elements are exactly these. */
export const reads = (locator, texts) => expect.poll(() => locator.allInnerTexts(), { timeout: 30_000 }).toEqual(texts);

export const messages = (page) => page.locator('.row > .markdown');

export async function say(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByLabel('Message').press('Enter');
}
