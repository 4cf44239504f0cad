import { setTimeout as delay } from 'node:timers/promises';
import { createHandler } from 'agent-reins/http';
import { openPostgresStore } from 'agent-reins/postgres';
import { scriptedAgent } from 'agent-reins/testing';
import pg from 'pg';
import { median, runtimeIn } from './support.js';

const QUIET_SECONDS = 5;
const COMMITS = 41;

/**
 * Two hosts in this process, which share only the database. One holds sessions, and the other has `count` readers, each of
 * another session. Half of those are HTTP streams on closed sessions.
 */
export async function following({ url, folder, count }) {
  const host = async () =>
    runtimeIn(folder, { store: await openPostgresStore(url), adapters: [scriptedAgent(() => 'Done.')] });
  const [owner, other] = [await host(), await host()];
  const handler = createHandler(other, { roots: [folder] });
  const headers = { authorization: `Bearer ${handler.token}` };
  const [committed, read] = [new Map(), new Map()];
  // An event other than a delta is published as soon as its commit returns.
  const noting =
    (times) =>
    ({ type, turnId }) =>
      type === 'turn.queued' && times.set(turnId, performance.now());
  owner.observe().subscribe(noting(committed));

  const sessions = [];
  for (let pair = 0; pair < count / 2; pair++) {
    const [open, closed] = await Promise.all([1, 2].map(() => owner.startSession({ agent: 'scripted', cwd: folder })));
    await closed.close();
    sessions.push(open);
    (await other.viewSession(open.id)).observe().subscribe(noting(read));
    const { body } = await handler.fetch(new Request(`http://localhost/api/sessions/${closed.id}/events`, { headers }));
    body.pipeTo(new WritableStream());
  }
  await delay(1_000);
  const statements = (await statementsDuring(QUIET_SECONDS * 1_000)) / QUIET_SECONDS;

  for (let commit = 0; commit < COMMITS; commit++) {
    await (await sessions[commit % sessions.length].send('Go')).outcome();
    // Uneven, so that commits fall anywhere between two polls.
    await delay(100 + ((commit * 37) % 100));
  }
  while (read.size < COMMITS) await delay(100);
  return { statements, ms: median([...committed].map(([turnId, at]) => read.get(turnId) - at)) };
}

async function statementsDuring(ms) {
  const { query } = pg.Client.prototype;
  let statements = 0;
  pg.Client.prototype.query = function (...args) {
    statements++;
    return query.apply(this, args);
  };
  await delay(ms);
  pg.Client.prototype.query = query;
  return statements;
}
