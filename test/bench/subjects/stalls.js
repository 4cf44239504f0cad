import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { copyFile, open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Transcript } from 'agent-reins';
import { createHandler, listen } from 'agent-reins/http';
import { scriptedAgent } from 'agent-reins/testing';
import Database from 'better-sqlite3';
import { z } from 'zod';
import { copiesOf, repeatsOf } from '../../support/crowd.js';
import { runtimeIn } from './support.js';

const TURNS = 20_000;
const TOKEN = 'a-made-up-token-for-the-bench';
const READ = { tool: 'read', input: { path: 'a.txt' }, output: 'A line of the file. '.repeat(10) };

/** Makes the one store that the other subjects copy. */
export async function prepare({ stores }) {
  const script = (prompt) => (prompt === 'Ask' ? READ : [READ, { text: Array(20).fill('Some words. ') }]);
  const runtime = await runtimeIn(stores, { adapters: [scriptedAgent(script)] });
  runtime.observe().subscribe();
  for (const id of ['parked', 'long', 'medium', 'plain']) {
    const asks = id === 'parked';
    const session = await runtime.startSession({
      id,
      threadId: id === 'long' ? id : undefined,
      agent: 'scripted',
      cwd: stores,
      permissions: asks ? 'allow-reads' : 'allow-all',
    });
    const turn = await session.send(asks ? 'Ask' : 'Go on');
    for await (const { type } of turn.events()) if (type === 'request.created') break;
    if (!asks) await session.close();
  }
  await runtime.close();
  const statements = [
    ...[...repeatsOf('long', TURNS - 1), ...repeatsOf('medium', 2_000)],
    "update sessions set changed_at = case id when 'parked' then 0 when 'plain' then 10000 else changed_at end",
    ...[...copiesOf('parked', 4_999), ...copiesOf('plain', 44_997)],
  ];
  new Database(join(stores, 'agents.db')).exec(statements.join(';')).close();
  return {};
}

export async function transcript(job) {
  const view = await (await opened(job)).viewSession('long');
  return watched(async () => assert.equal((await view.transcript()).length, 4 * TURNS));
}

export async function heldSnapshot(job) {
  const session = await (await opened(job)).openSession('long');
  return watched(async () => {
    const { rows } = await session.snapshot();
    assert.equal(rows.length, 4 * TURNS);
    new Transcript(rows);
  });
}

export const attach = (job) => fetched(job, ['/sessions/long/events'], { until: '}\n\n', least: 1e7 });
export const chatHistory = (job) => fetched(job, ['/chat/long/messages'], { least: 1e7 });
export const clients = (job) =>
  fetched(job, Array(200).fill('/sessions/medium/events'), { until: '}\n\n', least: 2e6 });
export const replays = (job) =>
  fetched(job, Array(200).fill('/sessions/medium/events?after=0'), { enough: 1e5, least: 1e5 });

const LISTS = ['/options', '/requests?limit=50', '/sessions?limit=50'];
export const consoleLists = (job) => fetched(job, LISTS);
export const foreignLists = (job) => fetched(job, LISTS, { roots: [job.folder] });
export const allRequests = (job) => fetched(job, ['/requests'], { least: 1e6 });

export async function allSessions(job) {
  const runtime = await opened(job);
  return watched(async () => assert.equal((await runtime.listSessions()).length, 50_000));
}

export async function prune(job) {
  const runtime = await opened(job, { clock: { now: () => 12_000, setTimeout, clearTimeout } });
  return watched(async () => assert.equal((await runtime.prune({ maxAgeMs: 0 })).length, 2_000));
}

const BACKTRACKS = JSON.stringify({ name: `${'a'.repeat(40)}!` });
export const pattern = (job) =>
  judged(job, BACKTRACKS, { type: 'object', properties: { name: { pattern: '^(a+)+$' } } }, 'failed');
export const zodPattern = (job) => judged(job, BACKTRACKS, z.object({ name: z.string().regex(/^(a+)+$/) }), 'failed');

export function uniqueItems(job) {
  const answer = JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id, tags: ['a', 'a'] })));
  return judged(job, answer, { type: 'array', uniqueItems: true }, 'completed');
}

export async function nesting(job) {
  const session = await started(job, { tool: 'deep', input: JSON.parse('['.repeat(1e5) + ']'.repeat(1e5)) });
  return watched(async () => {
    await (await session.send('Go')).outcome();
    assert.ok((await session.transcript()).some(({ type }) => type === 'tool'));
  });
}

async function judged(job, answer, output, status) {
  const session = await started(job, answer);
  return watched(async () =>
    assert.equal((await (await session.send('Go', { output, repairs: 0 })).outcome()).status, status),
  );
}

async function started({ folder }, step) {
  const runtime = await runtimeIn(folder, { adapters: [scriptedAgent([step])] });
  return runtime.startSession({ agent: 'scripted', cwd: folder, permissions: 'allow-all' });
}

async function opened({ stores, folder }, options) {
  const path = join(folder, 'agents.db');
  await copyFile(join(stores, 'agents.db'), path);
  // Otherwise the store's first sync would wait for the whole copy to reach the disk.
  const copy = await open(path);
  await copy.sync();
  await copy.close();
  return runtimeIn(folder, { adapters: [scriptedAgent([])], ...options });
}

/** Has another process get some paths at once, so that the clients' work is not counted. */
async function fetched(job, paths, { roots = [job.stores], ...ending } = {}) {
  const { url } = await listen(createHandler(await opened(job), { token: TOKEN, roots }));
  const urls = paths.map((path) => `${url}/api${path}`);
  const args = [
    join(import.meta.dirname, '../subject.js'),
    'clients',
    'get',
    JSON.stringify({ urls, token: TOKEN, ...ending }),
  ];
  const client = promisify(execFile)(process.execPath, args);
  let ms;
  const figures = await watched(async () => {
    ({ ms } = JSON.parse((await client).stdout));
  });
  return { ...figures, ms };
}

/** The longest gap between two ticks of a timer during some work, by the clock and by the CPU, and what the work costs. */
async function watched(work) {
  const began = { ms: performance.now(), cpuMs: threadCpuMs(), memory: process.memoryUsage.rss() };
  let [last, longest, longestCpu] = [began, 0, 0];
  const timer = setInterval(() => {
    const now = { ms: performance.now(), cpuMs: threadCpuMs() };
    longest = Math.max(longest, now.ms - last.ms);
    longestCpu = Math.max(longestCpu, now.cpuMs - last.cpuMs);
    last = now;
  }, 2);
  await work();
  const ms = performance.now() - began.ms;
  // The last gap ends at the next tick.
  await delay(5);
  clearInterval(timer);
  const peakMB = (process.resourceUsage().maxRSS * 1024 - began.memory) / 1e6;
  return { longest, longestCpu, ms, cpuMs: last.cpuMs - began.cpuMs, peakMB };
}

/** The time that the main thread has run, which other programs on the machine do not lengthen. */
function threadCpuMs() {
  return Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8'), 10) / 1e6;
}
