import { tellAgent } from './agent-messages.js';
import type { CommandResult } from './command-machine.js';
import { markSlot, outputIn } from './effects.js';
import { refitting } from './turn-fitting.js';
import { turnSetup } from './turn-setup.js';
import type { Review, TurnContext, TurnEvent } from './turn-types.js';
import { unsent } from './turn-unsent.js';
import { type TurnCause, type TurnMachineOutput, verdictOf } from './turn-verdict.js';
import { because, budgeting, endBecause, personStates, stopFor, stopNow, undelivered } from './turn-waits.js';

const reviewed = (review: Review) => ({ type: 'reviewed', params: review }) as const;
const finish = { type: 'finish', params: verdictOf } as const;
const settledAs = (status: TurnMachineOutput['status']) =>
  ({ guard: { type: 'settledAs', params: status }, target: status, actions: finish }) as const;
const reviseTo = (target: 'failed' | 'interrupted', cause: TurnCause) =>
  ({ target, actions: [because(cause), { type: 'revise', params: verdictOf }] }) as const;

const noteCancel = [stopFor('caller'), 'storeCancel'] as const;
const ended = { target: '#turn.active.finishing', actions: ['noteResult', 'noteUnlisted', 'noteUnrecorded'] } as const;
/** The agent has both worked on the prompt and refused it, so nothing more that it says can be trusted. */
const refusedLate = endBecause('admission_uncertain');
const settleSteer = {
  type: 'settleSteer',
  params: ({ event }: { event: TurnEvent }) => outputIn<CommandResult>(event),
} as const;

/** One prompt and all the work on it. Every way out leads through `ending`, which settles the requests first. */
export const turnMachine = turnSetup.createMachine({
  id: 'turn',
  context: {
    requests: [],
    steering: false,
    activity: 'quiet',
    unreviewed: false,
    stop: null,
    cause: 'lost',
  } as unknown as TurnContext,
  entry: ['takeInput', 'attach'],
  initial: 'active',
  on: {
    'agent.asked': {
      actions: { type: 'tellAgent', params: ({ event }) => ({ type: 'dismiss', requestId: event.id }) },
    },
    'xstate.done.actor.request.*': { actions: 'dropRequest' },
  },
  states: {
    active: {
      description: 'The turn can still end in any way.',
      tags: 'open',
      initial: 'unsent',
      on: {
        lost: endBecause('lost'),
        close: endBecause('closed'),
        'lease.lost': endBecause('closed'),
        'store.failed': { guard: 'fatal', ...endBecause('lost') },
        'xstate.done.actor.steer': [
          { guard: 'uncertain', target: '#turn.ending', actions: [settleSteer, because('steer_uncertain')] },
          { actions: ['dropSteer', settleSteer, 'offerSteer'] },
        ],
      },
      states: {
        unsent,
        refitting,
        budgeting,
        admitting: {
          description: 'The prompt is sent. A cancel is held until the agent has taken it.',
          tags: ['hearsAgent', 'awaitsAdmission'],
          entry: tellAgent('prompt'),
          on: {
            'agent.accepted': [
              { guard: 'cancelHeld', target: 'cancelling', actions: 'announceStart' },
              { target: 'working', actions: 'announceStart' },
            ],
            'agent.refused': [{ guard: 'definite', ...endBecause('rejected') }, endBecause('admission_uncertain')],
            cancel: { actions: noteCancel },
          },
          after: { turnStart: endBecause('admission_uncertain') },
        },
        working: {
          description: 'The agent has the prompt.',
          tags: 'hearsAgent',
          entry: ['offerSteer', 'watchBudgets'],
          initial: 'running',
          on: {
            'agent.active': { actions: 'noteActivity' },
            'agent.asked': { actions: 'addRequest' },
            'agent.ended': ended,
            'agent.refused': refusedLate,
            'request.moved': { actions: 'noteParkable' },
            steer: { guard: 'notSteering', actions: 'addSteer' },
            cancel: { target: 'cancelling', actions: noteCancel },
            'budget.spent': { guard: 'budgeted', target: 'cancelling', actions: stopFor('budget') },
            'xstate.done.actor.request.*': [
              undelivered,
              { guard: 'answeredCancel', target: 'cancelling', actions: ['dropRequest', ...noteCancel] },
              { guard: 'unanswered', target: 'cancelling', actions: ['dropRequest', stopFor('request')] },
            ],
          },
          states: {
            running: {
              description: 'The turn and silence clocks run.',
              entry: ['resumeClock', markSlot('using')],
              exit: 'pauseClock',
              always: { guard: 'personAsked', target: 'awaitingInput' },
              after: {
                turn: { target: '#turn.active.cancelling', actions: stopFor('turn') },
                silence: [
                  { guard: 'silent', target: '#turn.active.cancelling', actions: stopFor('silence') },
                  { target: 'running', reenter: true, actions: 'listenAgain' },
                ],
              },
            },
            awaitingInput: {
              description: 'A request waits for a person, and the clocks are paused.',
              ...personStates,
              always: { guard: 'nobodyAsked', target: 'running' },
            },
          },
        },
        cancelling: {
          description: 'The agent is asked to stop. Only its terminal signal proves that it has.',
          tags: 'hearsAgent',
          entry: 'settleRequests',
          invoke: {
            id: 'cancel',
            src: 'command',
            input: ({ context }) => ({ subject: { type: 'cancel' }, timeouts: context.timeouts }),
            onDone: { guard: 'notAcknowledged', ...endBecause('cancel_uncertain') },
          },
          on: {
            'agent.ended': ended,
            'agent.refused': refusedLate,
            cancel: [{ guard: 'stoppedForBudget', actions: noteCancel }, { actions: 'storeCancel' }],
          },
          after: { cancel: endBecause('cancel_uncertain') },
        },
        finishing: {
          description: 'The agent has ended. Its requests expire, and a steer that is on its way is taken or refused.',
          entry: 'settleRequests',
          always: [
            { guard: 'readyToList', target: 'listing' },
            { guard: 'readyToRecord', target: 'checkpointing' },
            { guard: 'readyForReview', target: 'reviewing', actions: 'forgetResult' },
            { guard: 'pausedForBudget', target: 'budgeting', actions: 'forgetResult' },
            { guard: 'quiet', target: '#turn.ending' },
          ],
          on: { cancel: { actions: noteCancel } },
        },
        listing: {
          description:
            'The calls that the agent refused by itself are matched to the rules, so that `denied` has them.',
          exit: 'noteListed',
          invoke: { id: 'list', src: 'list', onDone: 'finishing' },
          on: { cancel: { actions: noteCancel } },
          after: { command: 'finishing' },
        },
        checkpointing: {
          description: 'Recording the files as the agent has left them, before anyone hears that it has ended.',
          exit: 'noteRecorded',
          invoke: { id: 'after', src: 'after', onDone: 'finishing' },
          on: { cancel: { actions: noteCancel } },
          after: { checkpoint: { target: 'finishing', actions: 'giveUpCheckpoint' } },
        },
        reviewing: {
          description: 'The answer is checked against its schema. A repair or a held steer is then another prompt.',
          entry: 'resumeClock',
          exit: 'pauseClock',
          invoke: {
            id: 'review',
            src: 'review',
            onDone: [
              { guard: reviewed('accepted'), ...endBecause('completed') },
              { guard: 'cancelHeld', ...endBecause('stopped') },
              { guard: reviewed('again'), target: 'reprompting' },
              { guard: 'mayRepair', target: 'reprompting', actions: ['countRepair', 'holdRepair'] },
              endBecause('invalid_output'),
            ],
          },
          on: { cancel: { actions: noteCancel } },
          after: { command: endBecause('invalid_output'), turn: { guard: 'notStopped', ...stopNow('turn') } },
        },
        reprompting: {
          description: 'A further prompt is due. An agent that may be out of date is looked at first.',
          always: [{ guard: 'needsSurvey', target: 'refitting' }, { target: 'budgeting' }],
        },
      },
    },
    ending: {
      description: 'The result is known, and the open requests expire or are parked.',
      entry: 'settleRequests',
      always: [
        { guard: 'mustConfirm', target: 'confirming', actions: finish },
        settledAs('completed'),
        settledAs('failed'),
        settledAs('cancelled'),
        settledAs('interrupted'),
        settledAs('postponed'),
        settledAs('requeued'),
        settledAs('retracted'),
      ],
    },
    confirming: {
      description: 'The success waits for its commit, so that nobody acts on one that a later owner would not find.',
      tags: 'holdsAgentWork',
      on: {
        stored: { target: 'completed', actions: tellAgent('catchUp') },
        lost: { guard: 'unwritable', ...reviseTo('failed', 'lost') },
        'store.failed': { guard: 'fatal', ...reviseTo('failed', 'lost') },
        'lease.lost': reviseTo('interrupted', 'closed'),
      },
      after: { record: reviseTo('failed', 'lost') },
    },
    completed: { description: 'The agent reported success.', type: 'final' },
    failed: { description: 'Any bad end that is not one of those below.', type: 'final' },
    cancelled: { description: 'The caller asked, and the agent stopped.', type: 'final' },
    interrupted: { description: "The host closed the session, or parked the turn's request.", type: 'final' },
    postponed: {
      description: "It goes back to the head of its session's queue until a usage limit lifts.",
      type: 'final',
    },
    requeued: { description: "It stays in the store, unsent, for the session's next owner.", type: 'final' },
    retracted: { description: 'It could not be stored, so it was never accepted.', type: 'final' },
  },
  output: verdictOf,
});
