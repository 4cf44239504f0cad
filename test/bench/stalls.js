const CALLS = {
  transcript: '`transcript()` at 20 000 turns',
  heldSnapshot: '`snapshot()` of that session, reopened, and a `Transcript` from its rows',
  attach: 'Attaching to it over HTTP',
  chatHistory: 'Its history as a chat',
  clients: '200 clients attaching to a 2 MB session',
  replays: '200 clients replaying the first 100 kB of its events',
  consoleLists: "The console's lists at 50 000 sessions, 5 000 of them with a parked request",
  foreignLists: 'The same, with all of them outside the roots',
  allRequests: '`GET /requests` with no limit there',
  allSessions: '`listSessions()` with no limit there',
  prune: '`prune` of 2 000 sessions behind 5 000 that are spared',
  pattern: 'An answer that makes the `pattern` `^(a+)+$` backtrack',
  zodPattern: 'The same in a zod schema',
  uniqueItems: 'An answer of 20 000 objects under `uniqueItems`',
  nesting: 'A tool input nested 100 000 deep, and then `transcript()`',
};

/** The longest that each of some large calls holds the event loop. */
export async function* stalls({ run, compare, fresh }) {
  const stores = fresh();
  await run('stalls', 'prepare', { stores });
  for (const [name, work] of Object.entries(CALLS)) {
    const of = await compare(() => run('stalls', name, { stores }));
    const [longestCpu, ms, peakMB] = ['longestCpu', 'ms', 'peakMB'].map((figure) => Math.round(of(figure).ours));
    const more = `${longestCpu} ms by CPU time; the call takes ${ms} ms and ${peakMB} MB`;
    yield [`Longest delay: ${work} (${more})`, of('longest'), 'ms', { most: 100 }];
  }
}
