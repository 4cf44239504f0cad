import { runtimeMachine } from '../charts/runtime-machine.js';
import { type ChartProof, ranIf } from './chart-proof.js';
import { done } from './samples.js';

/** What a runtime has been told, and what it has waited for since. */
export interface RuntimeLedger {
  order?: 'drain' | 'close';
  waitedFor: 'nothing' | 'sessions' | 'workflows';
}

/** What holds for a runtime, whatever its callers, its sessions and its workflows do. */
export const runtimeProof: ChartProof<RuntimeLedger> = {
  machine: runtimeMachine,
  starts: [{ ledger: { waitedFor: 'nothing' } }],
  events: () => [
    { type: 'drain' },
    { type: 'close' },
    ...['sessions', 'workflows', 'release'].flatMap((id) => done(id, [undefined])),
  ],
  record(was, { trigger, wasRunning }) {
    if (trigger === 'close' && was.order !== 'close') return { order: 'close', waitedFor: 'nothing' };
    if (trigger === 'drain') return { ...was, order: was.order ?? 'drain' };
    if (trigger === 'sessions done') return { ...was, waitedFor: 'sessions' };
    const isOver = trigger === 'workflows done' || (trigger === 'after' && wasRunning.includes('workflows'));
    return isOver ? { ...was, waitedFor: 'workflows' } : was;
  },
  rules: {
    'the sessions hear of the first drain and of the first close, and of no drain after a close': ({ ran, was, now }) =>
      ran('endSessions').join() === (was.order === now.order ? '' : now.order),
    'it waits for the sessions, then for the workflows, and after a close lets go of the rest': (moment) => {
      const { now, running, snapshot } = moment;
      const last = now.order === 'close' && snapshot.status === 'active' ? 'release' : '';
      const next = { nothing: 'sessions', sessions: 'workflows', workflows: last }[now.waitedFor];
      return running.join() === (now.order ? next : '');
    },
    'a drain waits for running turns with no deadline, and every other wait for sessions or workflows has one': ({
      now,
      hasTimer,
    }) => hasTimer === (now.waitedFor === 'sessions' || (now.order === 'close' && now.waitedFor === 'nothing')),
    'a timeout gives up the sessions that are overdue, and the wait goes on for the others': (moment) => {
      const isDue = moment.trigger === 'after' && moment.wasRunning.includes('sessions');
      return ranIf(moment, 'giveUpOverdue', isDue) && (!isDue || moment.started('sessions'));
    },
    'it refuses calls exactly once it is told to close, and is drained exactly when nothing is waited for': ({
      now,
      snapshot,
    }) =>
      snapshot.hasTag('refusesCalls') === (now.order === 'close') &&
      snapshot.hasTag('drained') === (now.waitedFor === 'workflows'),
    'it ends exactly when it has let go of everything': ({ trigger, snapshot }) =>
      (snapshot.status === 'done') === (trigger === 'release done'),
  },
};
