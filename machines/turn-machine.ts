import type { TurnEnd } from './events.js';
import { type Review, type StopReason, type TurnCause, turnOutput, turnSetup } from './turn-setup.js';

const endBecause = (cause: TurnCause) =>
  ({ target: '#turn.ending', actions: { type: 'because', params: cause } }) as const;
const stopFor = (reason: StopReason) => ({ type: 'stopFor', params: reason }) as const;
const settledAs = (status: TurnEnd) => ({ guard: { type: 'settledAs', params: status }, target: status }) as const;
const final = (description: string) =>
  ({ description, type: 'final', entry: { type: 'finish', params: turnOutput } }) as const;

const admitted = [
  { guard: 'cancelHeld', target: 'cancelling', actions: 'announceStart' },
  { target: 'working', actions: 'announceStart' },
] as const;

const ended = [
  { guard: 'needsReview', target: '#turn.active.reviewing' },
  { target: '#turn.ending', actions: 'noteResult' },
] as const;
const reviewed = (review: Review) => ({ type: 'reviewed', params: review }) as const;

/** One prompt and all the work on it. Every way out leads through `ending`, which settles the requests first. */
export const turnMachine = turnSetup.createMachine({
  id: 'turn',
  context: ({ input }) => ({ ...input, requests: [], steering: false, activity: 'quiet', stop: null, cause: 'lost' }),
  entry: 'attach',
  initial: 'active',
  on: { 'xstate.done.actor.request.*': { actions: 'dropRequest' } },
  states: {
    active: {
      description: 'The turn can still end in any way.',
      initial: 'unsent',
      on: {
        lost: endBecause('lost'),
        close: endBecause('closed'),
        'store.failed': { guard: 'fatal', ...endBecause('lost') },
        'xstate.done.actor.steer': [{ guard: 'uncertain', ...endBecause('steer_uncertain') }, { actions: 'dropSteer' }],
      },
      states: {
        unsent: {
          description: 'The agent has not seen the prompt.',
          initial: 'queued',
          on: {
            cancel: { target: '#turn.ending', actions: [stopFor('caller'), { type: 'because', params: 'stopped' }] },
          },
          states: {
            queued: {
              description:
                'Being stored. If the agent is awake and there is room, the prompt then goes straight to it.',
              always: { guard: 'byAgent', target: '#turn.active.working', actions: 'announceStart' },
              invoke: {
                id: 'record',
                src: 'record',
                onDone: [{ guard: 'direct', target: '#turn.active.admitting' }, { target: 'waiting' }],
              },
              on: { 'store.failed': { guard: 'mustStore', ...endBecause('not_stored') } },
              after: { record: endBecause('not_stored') },
            },
            waiting: {
              description: 'In line for a process and a place to run.',
              tags: 'waitsInLine',
              invoke: {
                id: 'acquire',
                src: 'acquire',
                onDone: [{ guard: 'asleep', target: 'waking' }, { target: 'dispatching' }],
              },
            },
            waking: {
              description: 'Launching the agent on its conversation.',
              invoke: {
                id: 'wake',
                src: 'wake',
                onDone: { target: 'dispatching', actions: 'noteAwake' },
                onError: endBecause('not_woken'),
              },
              after: { startup: endBecause('not_woken') },
            },
            dispatching: {
              description: 'Storing that the prompt is going out, so that no later owner sends it again.',
              invoke: { id: 'dispatch', src: 'dispatch', onDone: '#turn.active.admitting' },
              after: { record: endBecause('not_stored') },
            },
          },
        },
        admitting: {
          description: 'The prompt is sent. A cancel is held until the agent has taken it.',
          invoke: {
            id: 'admit',
            src: 'admit',
            onDone: admitted,
            onError: [{ guard: 'definite', ...endBecause('rejected') }, endBecause('admission_uncertain')],
          },
          on: { 'agent.admitted': admitted, cancel: { actions: [stopFor('caller'), 'storeCancel'] } },
          after: { turnStart: endBecause('admission_uncertain') },
        },
        working: {
          description: 'The agent has the prompt.',
          initial: 'running',
          on: {
            'agent.active': { actions: 'noteActivity' },
            'agent.asked': { actions: 'addRequest' },
            'agent.ended': ended,
            steer: { guard: 'notSteering', actions: 'addSteer' },
            cancel: { target: 'cancelling', actions: [stopFor('caller'), 'storeCancel'] },
            'xstate.done.actor.request.*': [
              {
                guard: 'undelivered',
                target: '#turn.ending',
                actions: ['dropRequest', { type: 'because', params: 'answer_uncertain' }],
              },
              {
                guard: 'answeredCancel',
                target: 'cancelling',
                actions: ['dropRequest', stopFor('caller'), 'storeCancel'],
              },
              { guard: 'unanswered', target: 'cancelling', actions: ['dropRequest', stopFor('request')] },
            ],
          },
          states: {
            running: {
              description: 'The turn and silence clocks run.',
              entry: 'resumeClock',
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
              description:
                'A request waits for a person, and the clocks are paused. After `idle`, other work may have its place.',
              exit: { type: 'setOverdue', params: false },
              after: { idle: { actions: { type: 'setOverdue', params: true } } },
              on: { park: endBecause('parked') },
              always: { guard: 'nobodyAsked', target: 'running' },
            },
          },
        },
        cancelling: {
          description: 'The agent is asked to stop. Only its terminal signal proves that it has.',
          entry: 'settleRequests',
          invoke: {
            id: 'cancel',
            src: 'command',
            input: ({ context }) => ({ subject: { type: 'cancel' }, timeouts: context.timeouts }),
            onDone: {
              guard: 'notAcknowledged',
              ...endBecause('cancel_uncertain'),
            },
          },
          on: { 'agent.ended': ended, cancel: { actions: 'storeCancel' } },
          after: { cancel: endBecause('cancel_uncertain') },
        },
        reviewing: {
          description: 'The answer is checked against its schema. A repair or a held steer is then another prompt.',
          entry: ['settleRequests', 'dropSteer'],
          invoke: {
            id: 'review',
            src: 'review',
            onDone: [
              { guard: reviewed('accepted'), ...endBecause('completed') },
              { guard: 'cancelHeld', ...endBecause('stopped') },
              { guard: reviewed('again'), target: 'admitting' },
              endBecause('invalid_output'),
            ],
          },
          on: { cancel: { actions: [stopFor('caller'), 'storeCancel'] } },
          after: { command: endBecause('invalid_output') },
        },
      },
    },
    ending: {
      description: 'The result is known, and the open requests expire or are parked.',
      entry: ['settleRequests', 'dropSteer'],
      always: [settledAs('completed'), settledAs('failed'), settledAs('cancelled'), settledAs('interrupted')],
    },
    completed: final('The agent reported success.'),
    failed: final('Any bad end that is not one of the two below.'),
    cancelled: final('The caller asked, and the agent stopped.'),
    interrupted: final("The host closed the session, or parked the turn's request."),
  },
  output: turnOutput,
});
