import { markSlot } from './effects.js';
import { type SessionContext, type SessionEnd, sessionSetup, type TurnOffer, turnInputOf } from './session-setup.js';
import type { TurnEvent } from './turn-types.js';

const endAs = (end: SessionEnd) => ({ type: 'endAs', params: end }) as const;
const endOf = ({ context }: { context: SessionContext }): SessionEnd => context.end ?? 'retired';
const queueEndOf = ({ context: { end, keepsQueue } }: { context: SessionContext }): TurnEvent =>
  end === 'closed' ? { type: 'close', keepsQueue } : { type: 'lost' };

const noteClose = [endAs('closed'), 'noteQueue'] as const;
/** Another host may have the session by now, so its agent gets no time to wind down. */
const giveUp = [...noteClose, 'killAgent'] as const;
const close = { target: '#session.ending', actions: noteClose } as const;
const takeTurn = { target: '#session.live.busy', actions: 'takeTurn' } as const;
const closeIfBorrowed = { guard: 'borrowed', target: '#session.ending', actions: endAs('closed') } as const;
const abortStartup = { actions: [...noteClose, 'abortStartup'] } as const;
const recorded = [{ guard: 'closing', target: '#session.closed' }, { target: '#session.retired' }] as const;

/** How a session ends while neither its start nor a turn is under way. */
const endAtOnce = {
  close,
  drain: close,
  lost: { target: '#session.ending', actions: endAs('retired') },
  'lease.lost': { target: '#session.ending', actions: [...giveUp, 'closeJournal'] },
} as const;

/** One conversation while this host holds it. The agent lives exactly as long as `live`. */
export const sessionMachine = sessionSetup.createMachine({
  id: 'session',
  context: ({ input }) => ({ ...input, end: null, asleep: false, keepsQueue: false }),
  initial: 'live',
  on: { adopt: { guard: 'borrowed', actions: 'noteAdopted' } },
  states: {
    live: {
      description: 'The adapter runs as the invoked actor `agent`.',
      invoke: { id: 'agent', systemId: 'agent', src: 'agent' },
      initial: 'starting',
      on: { 'agent.*': { actions: 'passReport' }, 'store.failed': { guard: 'failStop', actions: 'lose' } },
      states: {
        starting: {
          description: 'The startup machine runs.',
          tags: 'unstarted',
          invoke: {
            id: 'startup',
            src: 'startup',
            input: ({ context }) => ({
              timeouts: context.timeouts,
              mayDegrade: context.anonymous && !context.failStop,
            }),
            onDone: [
              { guard: 'startFailed', target: '#session.abandoned' },
              { guard: 'mustEnd', target: '#session.ending' },
              { guard: 'borrowed', target: 'reserved' },
              { target: 'idle.new' },
            ],
          },
          on: {
            close: abortStartup,
            drain: abortStartup,
            lost: { actions: [endAs('retired'), 'abortStartup'] },
            'lease.lost': { actions: [...giveUp, 'closeJournal', 'abortStartup'] },
            'store.failed': { guard: 'stalled', actions: 'passStall' },
          },
        },
        reserved: {
          description: 'Opened to take up a parked request. Queued turns wait, so that its turn can go first.',
          on: { proceed: 'idle', ...endAtOnce },
          after: { command: 'idle' },
        },
        idle: {
          description: 'Ready for a prompt.',
          tags: ['waitsOnPerson', 'takesAgentWork', 'idle'],
          entry: { type: 'noteAsleep', params: false },
          initial: 'resting',
          on: { send: takeTurn, rewind: 'rewinding', 'queue.empty': closeIfBorrowed, ...endAtOnce },
          states: {
            new: {
              description: 'It keeps its process until its caller has it, who is likely to send a prompt at once.',
              entry: 'offerTurn',
              after: { handOver: 'resting' },
            },
            resting: {
              description:
                'It sleeps after `idle`, when its process is wanted, or when its next turn waits for a usage limit.',
              entry: [markSlot('spare'), 'offerTurn'],
              on: { sleep: '#session.live.drowsy', 'queue.held': '#session.live.drowsy' },
              after: { idle: '#session.live.drowsy' },
            },
            kept: {
              description: 'It has just been found to need its process.',
              entry: [markSlot('using'), 'offerTurn'],
              after: { recheck: 'resting' },
            },
          },
        },
        drowsy: {
          description: 'Checking that the conversation can be resumed, and that nothing runs in the background.',
          tags: 'takesAgentWork',
          entry: markSlot('leaving'),
          invoke: {
            id: 'check',
            src: 'check',
            onDone: [{ guard: 'maySleep', target: '#session.asleep' }, { target: 'idle.kept' }],
          },
          on: { send: { guard: 'byAgent', ...takeTurn }, ...endAtOnce },
          after: { command: 'idle.kept' },
        },
        rewinding: {
          description: 'The rewind machine runs, and turns wait. If it has ended the agent, the session sleeps.',
          tags: 'rewinds',
          entry: markSlot('using'),
          invoke: {
            id: 'rewind',
            src: 'rewind',
            onDone: [{ guard: 'keptAgent', target: 'idle' }, { target: '#session.asleep' }],
          },
          on: endAtOnce,
        },
        busy: {
          description: 'The turn machine runs. Its end decides whether the agent can be trusted with another prompt.',
          entry: markSlot('using'),
          initial: 'running',
          invoke: {
            id: 'turn',
            src: 'turn',
            input: ({ context, event }) => turnInputOf(context, event as TurnOffer),
            onDone: [
              { guard: 'leaseLost', target: '#session.ending', actions: 'closeJournal' },
              { guard: 'mustEnd', target: '#session.ending' },
              { guard: 'turnUncertain', target: '#session.ending', actions: endAs('retired') },
              { guard: 'draining', target: '#session.ending', actions: endAs('closed') },
              { guard: 'turnLeftAsleep', target: '#session.asleep' },
              { target: 'idle' },
            ],
          },
          on: {
            sleep: { actions: 'parkTurn' },
            close: { actions: [...noteClose, 'interruptTurn'] },
            lost: { actions: [endAs('retired'), 'failTurn'] },
            'lease.lost': { target: '.leaseLost', actions: [...giveUp, 'passLeaseLoss'] },
            'store.failed': [
              { guard: 'failStop', actions: [endAs('retired'), 'passStoreFailure'] },
              { actions: 'passStoreFailure' },
            ],
          },
          states: {
            running: {
              description: 'The session goes on after the turn.',
              on: { drain: { target: 'draining', actions: 'noteQueue' } },
            },
            draining: { description: 'The session closes when the turn has ended by itself.' },
            leaseLost: {
              description: 'The turn is ending as its next owner will record it. Then nothing more is written.',
            },
          },
        },
      },
    },
    asleep: {
      description: 'The session has no agent. Its next turn launches one.',
      initial: 'releasing',
      on: { ...endAtOnce, 'store.failed': { guard: 'failStop', actions: 'lose' } },
      states: {
        releasing: {
          description: 'Ending the agent and its processes.',
          entry: markSlot('leaving'),
          invoke: { id: 'release', src: 'release', onDone: 'sleeping' },
          after: { release: 'sleeping' },
        },
        sleeping: {
          description: 'Ready for a prompt.',
          tags: 'waitsOnPerson',
          entry: [{ type: 'noteAsleep', params: true }, 'announceAsleep', 'offerTurn'],
          on: { send: { guard: 'byCaller', ...takeTurn }, rewind: 'rewinding', 'queue.empty': closeIfBorrowed },
        },
        rewinding: {
          description: 'The rewind machine runs, and turns wait.',
          tags: 'rewinds',
          invoke: { id: 'rewind', src: 'rewind', onDone: 'releasing' },
        },
      },
    },
    ending: {
      description: 'No prompt is taken any more.',
      initial: 'releasing',
      on: { 'lease.lost': { actions: ['noteQueue', 'killAgent', 'closeJournal'] } },
      states: {
        releasing: {
          description: 'Ending the agent and its processes.',
          entry: markSlot('leaving'),
          invoke: { id: 'release', src: 'release', onDone: 'recording' },
          after: { release: 'recording' },
        },
        recording: {
          description: 'Storing the last event, which gives up the claim on the session.',
          entry: [
            { type: 'endQueue', params: queueEndOf },
            { type: 'announceEnd', params: endOf },
          ],
          invoke: { id: 'flush', src: 'flush', onDone: recorded },
          after: { store: recorded },
        },
      },
    },
    abandoned: { description: 'The start failed and was rolled back.', tags: 'unstarted', type: 'final' },
    retired: { description: 'What the agent did is unknown. `openSession` is the way back.', type: 'final' },
    closed: { description: 'Closed on request. `openSession` continues it.', type: 'final' },
  },
});
