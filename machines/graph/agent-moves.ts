import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { askActorMachine } from '../charts/ask-actor-machine.js';
import { sessionActorMachine } from '../charts/session-actor-machine.js';
import { turnActorMachine } from '../charts/turn-actor-machine.js';
import { FAILURES, IDS, REFUSALS, requests, responses, results, type Sample, USAGE } from './agent-samples.js';
import { type AgentStub, agentOf } from './agent-stubs.js';
import { stateNodes, transitionsOf } from './declared.js';
import { isStep, STEPS } from './step-samples.js';
import { labels, listenerIn, listenerOf, resultOf } from './steps.js';

/** How far one of our actors has come, which decides what it can send next. */
export interface Progress {
  agent: AgentStub;
  /** The ids of the requests that wait. */
  requests: string[];
  /** The schema of each prompt that a session has been sent and has not finished. */
  prompts: (object | undefined)[];
}

/** The progress of each of our actors that runs, by its id. */
export type Agents = Record<string, Progress>;

/** An event that a transition has sent. */
export interface Sent {
  to: AnyActorRef | undefined;
  event: AnyEventObject;
}

/** As many requests as there are ids wait at once, in all of a machine's actors together. */
const REQUEST_IDS = ['request-1', 'request-2'];
const CHARTS = { turn: turnActorMachine, session: sessionActorMachine, ask: askActorMachine };
const MESSAGE = /^agent\.(request|requestSettled|refused|turn\.(done|error|other)|other)$/;

/** Whether only one of our actors sends events of this type, so that a bare one would mean nothing. */
export function comesFromAgent({ type }: AnyEventObject, { children }: AnyMachineSnapshot): boolean {
  const id = /^xstate\.(?:done\.actor|error\.actor|snapshot)\.(.+)$/s.exec(type)?.[1];
  return id === undefined ? MESSAGE.test(type) : agentOf(children[id]) !== undefined;
}

/** All that our actors can send in one state. `given` has the types of the user's own samples. */
export function agentMoves(snapshot: AnyMachineSnapshot, agents: Agents, given: string[]): AnyEventObject[] {
  const hears = listenerIn(snapshot);
  const waiting = Object.values(agents).flatMap((progress) => progress.requests);
  const freeId = REQUEST_IDS.find((id) => !waiting.includes(id));

  return Object.entries(agents).flatMap(([actorId, { agent, requests: open, prompts }]) => {
    const { kind } = agent;
    const events = (type: string, samples: Sample[]): AnyEventObject[] =>
      samples.map(({ label, payload }) => {
        const event = { type, actorId, ...payload };
        labels.set(event, type.startsWith('agent.') ? `from ${actorId} ${label}` : label);
        return event;
      });
    const heard = (type: string, samples: () => Sample[]): AnyEventObject[] =>
      hears(type) ? events(type, samples()) : [];
    /** An actor goes on whether or not its parent listens, and one sample shows that. */
    const anyway = (type: string, samples: Sample[]): AnyEventObject[] =>
      events(type, hears(type) ? samples : samples.slice(0, 1));
    const answers = (type: string, schema: object | undefined): AnyEventObject[] => {
      const samples = results(hears(type) ? schema : undefined);
      if (samples.length > 0 || given.includes(type)) return anyway(type, samples);
      const advice = `Give its patterns \`examples\`, or add a sample of type "${type}" to \`events\`.`;
      throw new Error(`No generated answer fits the schema of "${actorId}". ${advice}`);
    };

    const done = `xstate.done.actor.${actorId}`;
    const error = `xstate.error.actor.${actorId}`;
    if (isStep(kind)) return [...anyway(done, STEPS[kind].results), ...heard(error, () => STEPS[kind].failures)];
    const isWorking = kind === 'turn' || prompts.length > 0;
    const ends = (): AnyEventObject[] => {
      if (kind === 'ask') return anyway(done, responses(agent.questions));
      if (kind === 'turn') return answers(done, agent.output);
      if (!isWorking)
        return anyway(done, [{ label: '', payload: { output: { sessionId: IDS.sessionId, usage: USAGE } } }]);
      return [...answers('agent.turn.done', prompts[0]), ...heard('agent.turn.error', () => FAILURES.turn)];
    };
    const asks = isWorking && freeId && (hears('agent.request') || hears('agent.requestSettled'));
    const refusals = REFUSALS.filter(({ label }) => kind === 'session' || !label.startsWith('send'));
    return [
      // A turn's requests are settled before it ends.
      ...(open.length === 0 ? ends() : []),
      ...heard(error, () => FAILURES[kind]),
      ...(asks ? anyway('agent.request', requests(freeId)) : []),
      ...open.flatMap((requestId) => events('agent.requestSettled', [{ label: requestId, payload: { requestId } }])),
      ...(kind === 'ask' ? [] : heard('agent.refused', () => refusals)),
      ...heard(`xstate.snapshot.${actorId}`, () => snapshotsOf(CHARTS[kind])),
    ];
  });
}

/** Our actors after a transition on `event`. `from` is absent at the start. */
export function agentsAfter(
  next: AnyMachineSnapshot,
  sent: Sent[],
  from?: { snapshot: AnyMachineSnapshot; agents: Agents; event: AnyEventObject },
): Agents {
  const entries = Object.entries<AnyActorRef | undefined>(next.children).flatMap(([id, child]) => {
    const agent = agentOf(child);
    const isOld = from !== undefined && from.snapshot.children[id] === child;
    const progress = isOld
      ? advanced(id, from.agents[id], from.event, next.machine)
      : agent && { agent, requests: [], prompts: [] };
    if (!progress) return [];
    const prompts = sent.filter(({ to, event }) => to === child && event.type === 'send' && agent?.kind === 'session');
    return [[id, { ...progress, prompts: [...progress.prompts, ...prompts.map(({ event }) => event.output)] }]];
  });
  return Object.fromEntries(entries);
}

/** The same text for sets of actors that differ only in the numbers in their ids, as from one round to the next. */
export function agentsKey(agents: Agents): string {
  const keyOf = ([id, { requests, prompts }]: [string, Progress]): string =>
    `${id.replace(/\d+/g, '')} ${requests.length} ${prompts.length}`;
  return Object.entries(agents).map(keyOf).sort().join();
}

function advanced(
  id: string,
  progress: Progress | undefined,
  event: AnyEventObject,
  machine: AnyStateMachine,
): Progress | undefined {
  if (!progress || resultOf(event)?.id === id) return undefined;
  // A user's own sample need not name its sender.
  if ((event.actorId ?? id) !== id) return progress;
  const { requests, prompts } = progress;
  if (event.type.startsWith('agent.turn.')) return { ...progress, prompts: prompts.slice(1) };
  if (event.type === 'agent.requestSettled')
    return { ...progress, requests: requests.filter((one) => one !== event.requestId) };
  const opened = event.type === 'agent.request' && event.actorId === id && event.request?.id;
  // For a machine that never hears of its end, a request is over at once.
  return opened && listenerOf(stateNodes(machine).flatMap(transitionsOf))('agent.requestSettled')
    ? { ...progress, requests: [...new Set([...requests, opened])] }
    : progress;
}

/** A snapshot in each state of an actor's chart, with and without a request. */
function snapshotsOf(chart: AnyStateMachine): Sample[] {
  const pending = requests('request-1').map(({ payload }) => payload.request);
  return stateNodes(chart)
    .filter(({ type }) => type === 'atomic')
    .flatMap(({ path }) => {
      const value = path
        .slice(0, -1)
        .reduceRight<object | string>((inner, key) => ({ [key]: inner }), path.at(-1) ?? '');
      return [[], pending.slice(0, 1)].map((requests) => ({
        label: `${path.join('.')}${requests.length > 0 ? ' with a request' : ''}`,
        payload: {
          snapshot: chart.resolveState({ value: value as never, context: { ...IDS, requests, usage: USAGE } }),
        },
      }));
    });
}
