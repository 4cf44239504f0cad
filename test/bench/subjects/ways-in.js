import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { claude, createRuntime } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen } from 'agent-reins/http';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { agentPath } from '../../agents/install.js';
import { launchChromium } from '../../console/chromium.js';
import { checkout, readJson } from '../../setup/checkout.js';

const TOKEN = 'a-made-up-token-for-the-bench';
const PROGRAM = join(checkout, readJson(checkout, 'package.json').bin.reins);

/** One store, with a runtime, a server, its console and the command on it. All of them start Claude Code from the same environment. */
export async function openWays(folder, adapters) {
  const [home, cwd, store] = ['home', 'workspace', 'agents.db'].map((name) => join(folder, name));
  for (const path of [home, cwd]) mkdirSync(path);
  const model = await startScriptedModel();
  const { env, auth } = offlineOptions('claude', { model, home });
  Object.assign(process.env, env, {
    ANTHROPIC_API_KEY: auth.apiKey,
    PATH: `${dirname(agentPath('claude'))}:${env.PATH}`,
  });
  const runtime = await createRuntime({ store, adapters, agents: { coder: claude({ auth: 'inherit' }) } });
  const { url } = await listen(withConsole(createHandler(runtime, { token: TOKEN, roots: [cwd] })));

  /** Gives the lines of its stdout. */
  async function* cliLines(...args) {
    const child = spawn(process.execPath, [PROGRAM, ...args, '--store', store], {
      cwd,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const [closed, errors] = [once(child, 'close'), child.stderr.toArray()];
    yield* createInterface(child.stdout);
    assert.equal((await closed)[0], 0, (await errors).join(''));
  }

  async function cli(...args) {
    const lines = [];
    for await (const line of cliLines(...args)) lines.push(line);
    return lines.join('\n');
  }

  async function request(path, body) {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
    const response = await fetch(`${url}/api${path}`, {
      headers,
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    if (!response.ok) assert.fail(await response.text());
    return response;
  }

  const http = async (path, body) => JSON.parse((await (await request(path, body)).text()) || 'null');

  async function* httpEvents(path) {
    let rest = '';
    for await (const text of (await request(path)).body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split('\n');
      rest = lines.pop();
      for (const line of lines) if (line.startsWith('data:')) yield JSON.parse(line.slice(5));
    }
  }

  return { cwd, store, model, runtime, url, cli, cliLines, http, httpEvents };
}

/** A browser that is signed in and shows the inbox. `go` opens one of the console's pages. */
async function openConsole(url) {
  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const go = (path) => page.goto(`${url}/#/${path}`);
  await page.goto(consoleLink(url, TOKEN));
  await page.getByRole('link', { name: 'Inbox' }).click();
  return { page, go, press: (name) => page.getByRole('button', { name, exact: true }).click(), browser };
}

/**
 * Times each way once, after the library has warmed the process up. `before`, `check` and the browser's start are not
 * timed. The browser is open for the console's way alone, since its page polls the server.
 */
export async function timeEach({ runtime, url }, ways, { before = () => {}, check }) {
  const figures = {};
  for (const [name, way] of [['library', ways.library], ...Object.entries(ways)]) {
    const tab = name === 'console' ? await openConsole(url) : undefined;
    const input = await before();
    const began = performance.now();
    const result = await way(input, tab);
    figures[name] = performance.now() - began;
    check(result, name);
    await tab?.browser.close();
  }
  await runtime.close();
  return figures;
}
