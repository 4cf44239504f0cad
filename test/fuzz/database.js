import { openStore, ReinsError } from 'agent-reins';
import { broken, hung, newStore } from '../support/puppet.js';
import { backend, outsider } from '../support/stores.js';

const JOURNAL_WRITES = ['create', 'append'];
const WRITES = [...JOURNAL_WRITES, 'claim', 'dismiss', 'endWaitingTurn', 'post', 'answer'];

const inDoubt = () => Promise.reject(new ReinsError('store', 'The reply was lost.', { uncertain: true }));

/** A store for the current test, as a function that gives a host its own connection. */
export async function sharedDatabase(scheduler) {
  const place = newStore();
  const query = backend.server && (await outsider(place));

  /**
   * `faults.writes` says how writes go, and `faults.commits` how those of workflows do.
   * `faults.unwritten` gets the session of each claim whose last write failed, and
   * `faults.unconfirmed` each session in which a turn's success was stored and the reply lost.
   */
  return async (faults) => {
    const real = await (backend.server?.open ?? openStore)(place);
    const calls = new Set();
    let isCut = false;

    async function attempt(name, args) {
      const state = WRITES.includes(name) ? faults.writes : 'work';
      for (const { token, sessionId } of claimsOf(name, args)) {
        if (state === 'work') faults.unwritten.delete(token);
        else faults.unwritten.set(token, sessionId);
      }
      if (state === 'fail') return broken();
      const result = await real[name](...args);
      if (state !== 'failAfterCommit' || name !== 'append') return result;
      for (const { claim, events } of args[0]) {
        if (events.some(({ type }) => type === 'turn.completed')) faults.unconfirmed.add(claim.sessionId);
      }
      return inDoubt();
    }

    async function attemptOnWorkflows(name, args) {
      const state = name === 'save' ? faults.commits : 'work';
      if (state === 'fail') return broken();
      const result = await real.workflows[name](...args);
      return state === 'failAfterCommit' ? broken() : result;
    }

    function call(make) {
      if (isCut) return hung();
      const reply = scheduler.track(make());
      calls.add(reply);
      return reply.finally(() => {
        calls.delete(reply);
        return isCut ? hung() : undefined;
      });
    }

    const through = (target, make, parts = {}) =>
      new Proxy(target, {
        get: (_, name) =>
          typeof target[name] === 'function'
            ? (...args) => call(() => make(name, args))
            : (parts[name] ?? target[name]),
      });

    return {
      store: through(real, attempt, { workflows: through(real.workflows, attemptOnWorkflows) }),
      /** As when a host dies: no call is made or answered from now on, and what it holds is a dead owner's. */
      async cut() {
        if (isCut) return;
        isCut = true;
        const holder = real.lease?.term().holder;
        await Promise.allSettled(calls);
        await real.close();
        // Closing has let go of SQLite's lock. A lease would take half a minute to run out.
        if (holder) await query(`delete from leases where holder = '${holder}'`);
      },
    };
  };
}

function claimsOf(name, [first]) {
  if (!JOURNAL_WRITES.includes(name)) return [];
  return name === 'append' ? first.map(({ claim }) => claim) : [first];
}
