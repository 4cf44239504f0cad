// Times the console on a short and a long transcript. Run as a script, it is `npm run console:measure`.
import { setTimeout } from 'node:timers/promises';
import { createRuntime } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen } from 'agent-reins/http';
import { scriptedAgent } from 'agent-reins/testing';
import { launchChromium } from './chromium.js';
import { longTurn } from './long-turn.js';

const FRAMES = 300;

/** Fifty words a second, for longer than the frames take. */
const streaming = () =>
  Array.from({ length: 1_000 }, (_, n) => [
    { until: setTimeout(n * 20, undefined, { ref: false }) },
    { emit: { type: 'message.delta', data: { messageId: 'm', text: n % 30 ? 'word ' : '\n\n**word** ' } } },
  ]).flat();

const agent = scriptedAgent((prompt) => (prompt === 'Stream' ? streaming() : longTurn(Number(prompt))));
const runtime = await createRuntime({ adapters: [agent] });
const handler = withConsole(createHandler(runtime, { token: crypto.randomUUID(), agents: ['scripted'] }));
const server = await listen(handler);
const browser = await launchChromium();
try {
  console.table({ '100 rows': await measure(100), '10,000 rows': await measure(10_000) });
} finally {
  await Promise.all([browser.close(), runtime.close(), server.close()]);
}

async function measure(count) {
  const session = await runtime.startSession({ agent: 'scripted' });
  await (await session.send(String(count))).outcome();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(consoleLink(server.url, handler.token));
  await page.getByText('New session').waitFor();
  const began = performance.now();
  await page.goto(`${server.url}/#/sessions/${session.id}`);
  await page.waitForFunction(() => document.body.textContent.includes('The end.'));
  const opening = Math.round(performance.now() - began);
  const scrolling = await profile(page, 120);
  const rows = await page.locator('.row').count();
  await page.getByRole('region', { name: 'Transcript' }).press('End');
  const turn = await session.send('Stream');
  const streamed = await profile(page, 0);
  await turn.cancel();
  await page.close();
  return { 'opening, ms': opening, 'rows in the document': rows, scrolling, streaming: streamed };
}

/** The main thread's CPU time is the page's own cost. The time between frames also depends on the machine's load. */
async function profile(page, step) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const gaps = await page.evaluate(timeFrames, { frames: FRAMES, step });
  const { metrics } = await devtools.send('Performance.getMetrics');
  await devtools.detach();
  const seconds = metrics.find(({ name }) => name === 'TaskDuration').value;
  return `CPU ${((seconds * 1_000) / FRAMES).toFixed(1)} ms a frame; between frames ${gaps}`;
}

/** Runs in the page. It scrolls by a step in each frame, and turns round at either end. */
async function timeFrames({ frames, step }) {
  const scroller = document.querySelector('.scroller');
  const gaps = [];
  let last = await new Promise(requestAnimationFrame);
  while (gaps.length < frames) {
    if (step) {
      const before = scroller.scrollTop;
      scroller.scrollTop += step;
      if (scroller.scrollTop === before) step = -step;
    }
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  const at = (share) => gaps.toSorted((a, b) => a - b)[Math.floor(frames * share)].toFixed(1);
  return `median ${at(0.5)} ms, 95th ${at(0.95)} ms`;
}
