import { askActorMachine } from '../charts/ask-actor-machine.js';
import { sessionActorMachine } from '../charts/session-actor-machine.js';
import { turnActorMachine } from '../charts/turn-actor-machine.js';
import {
  type ActorLedger,
  actorView,
  BUSY,
  endsRun,
  FATAL,
  given,
  recordSession,
  recordTurn,
  sessionEvents,
  sharedEvents,
  startsOf,
} from './actor-ledger.js';
import { backlogProof } from './backlog-proof.js';
import { type ChartProof, type Moment, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';
import { workflowProof } from './workflow-proof.js';

type Rules = ChartProof<ActorLedger>['rules'];

const turnStatus = ({ cancel, isWorking }: ActorLedger): string =>
  cancel !== 'none' ? 'cancelling' : isWorking ? 'running' : 'queued';

/** Whether the actor has ended as these triggers say, and has not ended otherwise. */
function endsAs({ trigger, event, snapshot }: Moment<unknown>, last: string, failures: string[]): boolean {
  const hasFailed = failures.includes(trigger) && event.error === FATAL;
  return snapshot.status === (trigger === last ? 'done' : hasFailed ? 'error' : 'active');
}

/** Whether a step that has found its session busy waits for one timeout and starts again, and nothing else waits for one. */
function retries({ trigger, event, hasTimer, running, started }: Moment<unknown>, step: string): boolean {
  if (trigger === `${step} error` && event.error === BUSY) return hasTimer && !running.includes(step);
  return started(step) === (trigger === 'after' || trigger === 'xstate.init') && !(hasTimer && running.length > 1);
}

/** What holds for the actor of a turn and for that of a session. */
const SHARED_RULES: Rules = {
  'it can end its work for as long as it runs': ({ snapshot, running }) =>
    snapshot.status !== 'active' || running.includes('lifetime'),
  'the parent hears once that a request has opened, and once that it is settled': (moment) =>
    ranIf(moment, 'handRequest', moment.now.hasRequest && !moment.was.hasRequest) &&
    ranIf(moment, 'handSettled', moment.was.hasRequest && !moment.now.hasRequest),
  'the snapshot shows the requests that wait, and the latest usage': ({ snapshot: { context }, now, event }) =>
    context.requests.length === Number(now.hasRequest) && (!event.usage || context.usage === event.usage),
  'a response is remembered until it is refused or its request is settled': ({ snapshot, now }) =>
    snapshot.context.responses.length === Number(now.response !== 'none'),
  'a response is given once, as soon as the session is open, unless the work is ending': (moment) => {
    const { was, now, trigger } = moment;
    const count = given(moment, 'respond').length;
    if (count > 0) return count === 1 && now.isOpen && (was.response === 'kept' || trigger === 'respond');
    return now.response !== 'kept' || !now.isOpen || now.isClosing || now.cancel !== 'none';
  },
  'a steer is given once, as soon as its turn runs, unless that is cancelled': (moment) => {
    const { was, now, trigger } = moment;
    const isDue = (was.hasSteer || trigger === 'steer') && turnStatus(now) === 'running';
    return given(moment, 'steer').length === Number(isDue);
  },
  'a steer is remembered, with its turn and an id of its own, until it is taken or refused': (moment) => {
    const { given: kept, steered } = moment.snapshot.context;
    const steer = { id: `reins:steer:${steered}`, turnId: 'running', text: 'more' };
    const isRight = (one: unknown): boolean => JSON.stringify(one) === JSON.stringify(steer) && steered > 0;
    return kept.length === Number(moment.now.awaitsSteer) && [...kept, ...given(moment, 'steer')].every(isRight);
  },
  'a turn is told to cancel exactly if it is cancelled, and at once': (moment) => {
    const { was, now, trigger, running, ran } = moment;
    const isWanted = (was.cancel === 'wanted' && !endsRun(moment)) || (trigger === 'cancel' && was.cancel === 'none');
    return ran('cancelTurn').length > 0 ? isWanted : now.cancel !== 'wanted' || !running.includes('run');
  },
};

const turnProof: ChartProof<ActorLedger> = {
  ...{ machine: turnActorMachine, starts: startsOf('turn'), events: sharedEvents, record: recordTurn, view: actorView },
  rules: {
    ...SHARED_RULES,
    'its turn is run again only after a wait for a busy session': (moment) => retries(moment, 'run'),
    'a steer that its turn has completed without is refused': ({ trigger, was, ran }) =>
      ran('refuseSteers').flat().length === Number(trigger === 'run done' && was.hasSteer),
    'it ends exactly as its turn does, and with its result': (moment) =>
      endsAs(moment, 'run done', ['run error']) && moment.snapshot.output === moment.event.output,
    'its state says how the turn stands': ({ snapshot, now, running }) =>
      !running.includes('run') ||
      snapshot.matches({ active: now.isOpen || now.cancel !== 'none' ? turnStatus(now) : 'starting' }),
  },
};

const mustClose = ({ closes, prompts }: ActorLedger): boolean => closes === 'now' || (!!closes && prompts === 0);

const sessionProof: ChartProof<ActorLedger> = {
  ...{ machine: sessionActorMachine, starts: startsOf('session'), events: sessionEvents, record: recordSession },
  view: actorView,
  rules: {
    ...SHARED_RULES,
    'its session is opened again only after a wait for another holder': (moment) =>
      moment.now.isClosing ? !moment.started('open') : retries(moment, 'open'),
    'prompts run one at a time, each once, as soon as the session is open': (moment) => {
      const { now, running, wasRunning, started } = moment;
      const isDue = now.isOpen && now.prompts > 0 && !mustClose(now);
      return (
        running.includes('run') === isDue &&
        started('run') === (isDue && (endsRun(moment) || !wasRunning.includes('run')))
      );
    },
    'every prompt gets exactly one result, unless a close is forced': (moment) =>
      ranIf(moment, 'handResult', endsRun(moment)) && moment.snapshot.context.queue.length === moment.now.prompts,
    'a prompt after a close, and a steer that no turn will get, are refused': (moment) => {
      const { trigger, was, ran } = moment;
      return (
        ranIf(moment, 'handRefusal', trigger === 'send' ? !!was.closes : trigger === 'steer' && was.prompts === 0) &&
        ran('refuseSteers').flat().length === Number(endsRun(moment) && was.hasSteer)
      );
    },
    'its session is closed once, when its prompts have finished or at once if that is forced': ({
      running,
      was,
      now,
      started,
    }) => started('close') === (running.length > 0 && !running.includes('open') && mustClose(now) && !was.isClosing),
    'it ends exactly when its session has closed, or has failed to open': (moment) =>
      endsAs(moment, 'close done', ['open error', 'close error']),
    'its state says how the session and its turn stand': ({ snapshot, now }) =>
      !now.isOpen || now.isClosing || snapshot.matches({ open: now.prompts > 0 ? { busy: turnStatus(now) } : 'idle' }),
  },
};

const askProof: ChartProof<{ isPosted: boolean }> = {
  machine: askActorMachine,
  starts: [{ ledger: { isPosted: false } }],
  events: ({ isPosted }) => [
    ...(isPosted ? [] : [{ type: 'posted', request: { id: 'a' } }]),
    ...done('ask', ['response']),
    ...failed('ask', [FATAL]),
  ],
  record: ({ isPosted }, { trigger }) => ({ isPosted: trigger === 'posted' || (isPosted && trigger !== 'ask done') }),
  rules: {
    'its question is asked once': ({ started, trigger }) => started('ask') === (trigger === 'xstate.init'),
    'the snapshot shows the request exactly while it waits': ({ snapshot, now }) =>
      snapshot.context.requests.length === Number(now.isPosted) &&
      snapshot.matches({ active: 'waiting' }) === now.isPosted,
    'it ends exactly as its question does, and with the response': (moment) =>
      endsAs(moment, 'ask done', ['ask error']) && moment.snapshot.output === moment.event.output,
  },
};

/** The proofs of the machines of `agent-reins/actors`, by their ids. */
export const actorProofs = {
  fromTurn: turnProof,
  fromSession: sessionProof,
  fromAsk: askProof,
  workflow: workflowProof,
  backlog: backlogProof,
};
