import type { AnyEventObject } from 'xstate';
import type { RequestEnd, RequestOutput } from '../charts/request-machine.js';
import type { StartupOutput } from '../charts/startup-machine.js';
import type { TurnMachineOutput } from '../charts/turn-verdict.js';
import { delayOf, resultOf } from '../graph/steps.js';
import { BUDGET_RULES } from './budget-rules.js';
import { CHECKPOINT_RULES } from './checkpoint-rules.js';
import type { Moment, Rules } from './moment.js';
import { SANDBOX_RULES } from './sandbox-rules.js';

const isFruitfulCheck = (event: AnyEventObject): boolean =>
  resultOf(event)?.id === 'check' && (event.output === true || event.output.dispensable === true);

const isAskedToSleep = ({ type }: AnyEventObject): boolean => type === 'sleep' || type === 'queue.held';

/** How the request that an effect settles must have ended. */
function requestEndOf({ address, event, params, request, interrupts }: Moment): RequestEnd {
  if (!address.includes(`request.${(params as RequestOutput).id}`))
    return interrupts && request?.parkable && !request.replied ? 'parked' : 'turn_ended';
  if (address.endsWith('/answer')) return event.type === 'agent.accepted' ? 'answered' : 'undelivered';
  if (delayOf(event)) return 'timeout';
  return event.type === 'cancel' ? 'cancelled' : 'withdrawn';
}

/** The final state that goes with a machine's output, by the name of the machine's last effect. */
const FINAL_STATES: Record<string, (output: TurnMachineOutput & StartupOutput & RequestOutput) => string> = {
  'turn done': ({ status }) => status,
  'startup done': ({ failure }) => (failure ? 'failed' : 'started'),
  'request done': ({ end }) =>
    end === 'parked' ? end : ['answered', 'cancelled'].includes(end) ? 'resolved' : 'expired',
};

/** The promises that a single move can break, each with what breaks it. */
export const RULES: Rules = {
  'a turn has at most one terminal event': ({ verdict, turn }) => verdict && !turn,
  'a request is settled at most once': ({ name, request }) => name === 'request settle' && !request,
  'no request is pending after its turn': ({ verdict, requests }) => verdict && Object.keys(requests).length > 0,
  'no prompt, answer or cancel is sent twice': ({ name, turn, request }) =>
    (name === 'tell prompt' && turn?.prompted) ||
    (name === 'tell cancel' && turn?.cancelled) ||
    ((name === 'tell answer' || name === 'tell dismiss') && request?.replied),
  'a session never has two processes': ({ name, process }) => name === 'tell launch' && process !== 'none',
  'an agent is told nothing before its launch': ({ name, process }) =>
    name.startsWith('tell ') && name !== 'tell launch' && process !== 'held',
  'a launch is tried once more, afresh, exactly if no conversation is lost or the caller allows that': ({
    name,
    event: { unresumed },
    relaunched,
    all,
  }) => {
    const isDue = !relaunched && (unresumed?.isLoss === false || unresumed?.mayLose);
    return name === 'tell relaunch' ? !isDue : isDue && !all.includes('tell relaunch');
  },
  'a prompt goes out only once the store has been told of that': ({ name, turn }) =>
    (name === 'tell prompt' || name === 'turn announceStart') && (!turn?.dispatched || turn.unmarked),
  'a turn waits for a failed store exactly if that may have it without the mark of its dispatch': ({
    name,
    event,
    turn,
    tree,
  }) =>
    name === 'end' &&
    /^(re)?dispatch$/.test(resultOf(event)?.id ?? '') &&
    (turn?.unmarked
      ? !tree['session/turn']?.children.redispatch
      : !tree['session/turn']?.children.afford && !turn?.prompted),
  'a turn that waits out usage limits looks for one before it takes a slot, and again before it goes on': ({
    name,
    event,
    turn,
  }) =>
    name === 'limit start'
      ? turn?.limitChecksLeft !== (resultOf(event)?.id === 'acquire' ? 1 : 2)
      : name === 'acquire start'
        ? (turn?.limitChecksLeft ?? 1) !== 1
        : (name === 'tell launch' || name === 'turn markDispatched') && !!turn?.limitChecksLeft,
  'a turn that is not sent ends without a word to the agent': ({ name, turn }) =>
    (name === 'tell cancel' || name === 'tell steer') && !turn?.prompted,
  "a steer is taken or refused before the agent's own end counts": ({ name, verdict, turn }) =>
    turn?.steering &&
    (name === 'review start' || ['completed', 'agent_failed', 'stopped'].includes(verdict?.cause ?? '')),
  "a caller's cancel is stored, or ends the turn at once": ({ name, event, all }) =>
    name === 'end' && event.type === 'cancel' && !all.includes('turn storeCancel') && !all.includes('turn finish'),
  'a turn stays for the next owner exactly if its queue is kept and it is not dispatched': ({ verdict, event, turn }) =>
    verdict &&
    (verdict.status === 'requeued') !==
      (!turn?.dispatched && (event.keepsQueue === true || event.type === 'lease.lost')),
  'a turn is postponed only for a usage limit, and never once its caller has cancelled it': ({
    name,
    event,
    verdict,
    turn,
    tree,
  }) =>
    verdict?.status === 'postponed'
      ? !turn?.limited || turn.cancelHeld || turn.cancelled
      : name === 'end' && event.output === 'limited' && tree['session/turn'] !== undefined,
  'a turn that fails to be stored is retracted exactly if the store certainly lacks it': ({ verdict, event }) =>
    verdict?.cause === (event.retractable ? 'not_stored' : 'retracted'),
  'a request is parked only if it can be answered later': ({ name, params, request }) =>
    name === 'request settle' && (params as RequestOutput).end === 'parked' && !request?.parkable,
  'a turn is parked only together with all its requests': ({ name, params, event }) =>
    name === 'request settle' && resultOf(event)?.id === 'check' && (params as RequestOutput).end !== 'parked',
  'a session sleeps or parks only when a check has just found nothing to lose': ({ name, event, verdict, all }) => {
    const isOffered = isAskedToSleep(event) || /^xstate\.(after\.(idle|recheck)|done\.actor\.check)/.test(event.type);
    const givesUp =
      verdict?.cause === 'parked' || (name === 'release start' && isOffered && !all.includes('turn finish'));
    return givesUp && !isFruitfulCheck(event);
  },
  'a draining session lets its turn end, and starts no other': ({ name, event, verdict, draining }) =>
    (name === 'turn start' && draining) || (verdict && event.type === 'drain'),
  'queued turns wait for the continuation that a session was opened for': ({ name, reserved }) =>
    name === 'turn start' && reserved,
  'a lost lease kills the agent and closes the journal at once': ({ name, event, all }) =>
    name === 'end' &&
    event.type === 'lease.lost' &&
    !(all.includes('session killAgent') && all.includes('session closeJournal')),
  'nothing is sent to the agent after a lease is lost': ({ name, leaseLost }) => leaseLost && name.startsWith('tell '),
  'a success is replaced if its write fails or its lease is lost first': ({ name, event, unstoredSuccess, failStop }) =>
    name === 'end' &&
    unstoredSuccess &&
    (event.type === 'lease.lost' || event.unwritable || (failStop && event.type === 'store.failed')),
  'a session announces the end that it was first given a reason for, and waits for that to be stored': ({
    name,
    params,
    end,
    all,
  }) => name === 'session announceEnd' && (params !== end || !all.includes('flush start')),
  "the turns in a session's queue end with it, or stay if they are to be kept": ({
    name,
    params,
    all,
    end,
    keepsQueue,
  }) =>
    (name === 'session announceEnd' && !all.includes('session endQueue')) ||
    (name === 'session endQueue' && end === 'closed' && (params as AnyEventObject).keepsQueue !== keepsQueue),
  'a session that becomes ready looks at its queue': ({ name, event, tree, all }) =>
    name === 'end' &&
    event.type !== 'adopt' &&
    tree.session?.hasTag('waitsOnPerson') &&
    !all.includes('session offerTurn'),
  'a turn that begins leaves the queue': ({ name, all }) => name === 'turn start' && !all.includes('session takeTurn'),
  'a session offers its slot only once its caller has it, and grows drowsy only when idle or asked': ({
    name,
    event,
    turn,
    params,
  }) =>
    (name === 'session markSlot' && params === 'spare' && resultOf(event)?.id === 'confirm') ||
    (name === 'check start' && !turn && !isAskedToSleep(event) && delayOf(event) !== 'idle'),
  'a start succeeds exactly when it is confirmed, and otherwise frees its id': ({ name, params, event }) =>
    name === 'startup finish' &&
    ((params as StartupOutput).failure
      ? resultOf(event)?.id !== 'undo' && delayOf(event) !== 'store'
      : resultOf(event)?.id !== 'confirm'),
  'a machine ends in the state that its result names': ({ name, params }) => {
    const { state, output } = (params ?? {}) as { state: string; output: never };
    return name in FINAL_STATES && FINAL_STATES[name]?.(output) !== state;
  },
  'a worktree is made exactly if the session needs one, and before its agent is launched': ({
    name,
    event,
    all,
    tree,
  }) =>
    name === 'end' &&
    (all.includes('prepare start') !== (event.output?.needsWorktree === true) ||
      (all.includes('prepare start') && tree['session/startup']?.context.phase !== 'preparing') ||
      (all.includes('tell launch') && (all.includes('prepare start') || resultOf(event)?.status === 'error'))),
  'no agent is launched and no turn goes out without a slot': ({ name, event, turn, all }) =>
    (name === 'tell launch' &&
      !['acquire', 'prepare'].includes(resultOf(event)?.id ?? '') &&
      turn?.limitChecksLeft !== 0 &&
      turn?.sandbox !== 'released') ||
    (name === 'turn markDispatched' && event.type === 'send' && !all.includes('turn seizeSlot')),
  'a turn that has a slot and an agent is dispatched at once': ({ name, address, event, turn }) =>
    name === 'end' &&
    turn?.dispatched === false &&
    !turn.checkpoint &&
    ((event.route === 'direct' && !event.waitsForLimit && !event.needsSurvey) ||
      (address === 'session/turn' && event.type === 'agent.accepted')),
  'a turn is announced when the agent takes it': ({ name, address, event, turn, all }) =>
    name === 'end' &&
    turn?.working &&
    (event.route === 'byAgent' || (address === 'session/turn' && event.type === 'agent.accepted')) &&
    // What it took may be the launch that comes before a further prompt.
    !all.includes('tell prompt') &&
    !all.includes('turn announceStart'),
  'a turn is put down to a loss exactly if the agent or the store was lost': ({ verdict, event, failStop }) =>
    verdict && !(failStop && event.type === 'store.failed') && (verdict.cause === 'lost') !== (event.type === 'lost'),
  'a turn that must be stored is not sent after its write has failed': ({ name, event, tree }) => {
    const turn = tree['session/turn'];
    const unsent = turn?.context.route === 'direct' ? 'dispatching' : { queued: 'recording' };
    return (
      name === 'end' && event.type === 'store.failed' && turn?.context.mustStore && turn.matches({ active: { unsent } })
    );
  },
  'a cancelled turn gets no further prompt, and does not count as a failure of the agent': ({ name, verdict, turn }) =>
    (turn?.cancelled || turn?.cancelHeld) &&
    (name === 'tell prompt' ||
      (verdict?.cause === 'stopped' ? !verdict.stop : verdict?.cause === 'agent_failed' && turn.cancelled)),
  'a turn is parked if a check finds nothing to lose': ({ name, event, turn, requests, all }) =>
    name === 'end' &&
    turn &&
    (event.type === 'sleep'
      ? !all.includes('check start')
      : isFruitfulCheck(event) && Object.values(requests).every(({ parkable, replied }) => parkable && !replied)),
  'only an answer that asks for it is reviewed': ({ name, event }) =>
    name === 'review start' && event.type === 'agent.ended' && !event.review,
  'an answer that does not fit is asked for again exactly while the turn has repairs left and is not cancelled': ({
    name,
    event,
    turn,
    verdict,
    all,
  }) => {
    const isDue = event.output === 'misfit' && !!turn?.repairs && !turn.cancelled && !turn.cancelHeld;
    if (name === 'turn holdRepair') return !isDue || !(all.includes('tell prompt') || all.includes('afford start'));
    if (verdict) return isDue;
    return (
      name === 'end' && event.output === 'misfit' && !all.includes('turn holdRepair') && !all.includes('turn finish')
    );
  },
  "the agent's own end counts only once the refusals that came with it are listed, or that has taken too long": ({
    name,
    event,
    verdict,
    turn,
    tree,
    all,
  }) => {
    const counts = name === 'review start' || ['agent_failed', 'stopped'].includes(verdict?.cause ?? '');
    if (counts || name === 'list start') return counts === (turn?.unlisted === true);
    const snapshot = tree['session/turn'];
    if (name === 'end' && snapshot?.matches({ active: 'listing' })) return !snapshot.children.list || !turn?.unlisted;
    const isOver = resultOf(event)?.id === 'list' || event.type.endsWith('.listing');
    return isOver && !all.includes('turn finish') && !all.includes('review start');
  },
  'the caller of a steer learns how it ended': ({ name, address, all }) =>
    name === 'end' && address.endsWith('/steer') && !all.includes('turn settleSteer'),
  'a request is settled as what ended it': (moment) =>
    moment.name === 'request settle' && (moment.params as RequestOutput).end !== requestEndOf(moment),
  'an agent that goes on gets a reply to each request that it has not withdrawn': ({
    name,
    event,
    params,
    request,
    interrupts,
    all,
  }) =>
    name === 'request settle'
      ? !request?.replied && !interrupts && !['withdrawn', 'undelivered'].includes((params as RequestOutput).end)
      : name === 'end' &&
        event.type === 'agent.asked' &&
        !all.includes('request start') &&
        !all.includes('tell dismiss'),
  ...BUDGET_RULES,
  ...CHECKPOINT_RULES,
  ...SANDBOX_RULES,
};
