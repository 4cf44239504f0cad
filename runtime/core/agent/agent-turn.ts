import type { AnyActorRef } from 'xstate';
import type { AgentReply, AgentReport } from '../../../machines/charts/agent-messages.js';
import {
  type AgentTurn,
  type Ask,
  MAX_NESTING,
  messageOf,
  nestsTooDeep,
  type Reply,
} from '../../../machines/contract/index.js';
import type { OwnWork, WorkingLaunch } from '../budgets/own-work.js';
import type { Waits } from '../checkpoints/waits.js';
import { OwnRefusals } from '../rules/own-refusals.js';
import type { Assessment } from '../session/permissions.js';
import type { Secrets } from '../session/secrets.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import type { TurnQueue } from '../turns/turn-queue.js';
import type { SessionAgent } from './session-agent.js';

/** Sends an event back to the actor that it is for, if that still runs. */
export type Report = (to: AnyActorRef | undefined, event: AgentReply | AgentReport) => void;

/** The half of `AgentTurn` through which an agent reports. */
type Reports = Pick<AgentTurn, 'emit' | 'ask' | 'end' | 'beforeStep' | 'whyRefused'>;

/** An adapter's means to answer one request. */
export type Replier = (reply: Reply, byRule?: boolean) => Promise<void>;

interface AgentTurnsParts {
  agent: Readonly<Pick<SessionAgent, 'boundary' | 'config' | 'emit' | 'isParkable' | 'use'>>;
  secrets: Secrets;
  waits: Pick<Waits, 'ask' | 'hear' | 'resume'>;
  queue: Readonly<Pick<TurnQueue, 'current' | 'ownWork'>>;
  beginTurn(work: OwnWork): TurnDriver | undefined;
  report: Report;
  /** Tells the agent that nobody will answer a request. */
  dismiss(reply: Replier): void;
}

/** Stands for a request that its adapter could not describe. */
const UNREADABLE: Ask = { kind: 'approval', tool: 'unknown', action: { type: 'tool' } };

/** Turns what an adapter says through `AgentTurn` into events for the charts. Output goes straight to the journal. */
export class AgentTurns {
  readonly #parts: AgentTurnsParts;
  /** For each request that the agent waits on, by id. */
  readonly #repliers = new Map<string, Replier>();
  /** What the agent has reported of its own work while the last turn's success waits for its commit. */
  readonly #held: (() => void)[] = [];
  #latest?: Reports;

  constructor(parts: AgentTurnsParts) {
    this.#parts = parts;
  }

  /** Raises a request on the turn in progress, whichever work it comes from. */
  readonly ask: AgentTurn['ask'] = (ask, reply) => {
    if (this.#latest) return this.#latest.ask(ask, reply);
    this.#parts.dismiss(reply);
    return () => {};
  };

  /** Answers a request, unless the agent has withdrawn it. After a definite refusal it can be answered again. */
  async reply(requestId: string, reply: Reply): Promise<void> {
    await this.#repliers.get(requestId)?.(reply);
    this.#repliers.delete(requestId);
  }

  /** Listens to the agent on a turn's next prompt, for as long as the turn hears it and has sent no other. */
  open(turn: TurnDriver): Reports & { isLatest(): boolean } {
    const { agent, report, secrets, waits } = this.#parts;
    const refusals = agent.config.settings.rules.some(({ effect, type }) => effect === 'deny' && type === 'read')
      ? new OwnRefusals((call) => turn.requests.noteRefusal(call, agent.boundary))
      : undefined;
    const isLatest = (): boolean => this.#latest === reports;
    // Any output proves admission, so `turn.started` comes first however the adapter orders its reports.
    const isHeard = (): boolean => {
      if (isLatest() && turn.hasTag('awaitsAdmission')) report(turn.actor, { type: 'agent.accepted' });
      return isLatest() && turn.hasTag('hearsAgent');
    };
    const reports: Reports = {
      emit(event) {
        if (!isHeard()) return;
        const activity = turn.addOutput(event);
        if (event?.data) refusals?.noteEvent(event);
        if (event?.data) waits.hear(event);
        if (activity) report(turn.actor, { type: 'agent.active', activity });
      },
      ask: (ask, reply) => {
        isHeard();
        return this.#raise(turn, ask, reply, refusals);
      },
      end(result) {
        if (!isHeard()) return;
        if (result.status === 'failed') turn.noteFailure(secrets.failure(result.error, 'The agent failed'));
        report(turn.actor, { type: 'agent.ended', status: result.status, ...turn.noteResult(result) });
      },
    };
    if (refusals)
      reports.whyRefused = async (call) =>
        (await turn.requests.denialByRule(call, agent.boundary).catch(() => {}))?.reason;
    if (turn.budgets.isBudgeted) {
      reports.beforeStep = async () => {
        await turn.budgets.catchUp.pending;
        return isHeard() && !turn.signal.aborted;
      };
    }
    this.#latest = reports;
    return { ...reports, isLatest };
  }

  /**
   * Work that the agent began by itself. It becomes a turn as soon as the session is free. Until then its events belong
   * to no turn and its requests are raised on the turn in progress, whose answer it can never be.
   */
  begunByAgent(launch: WorkingLaunch): AgentTurn {
    const { agent, queue, beginTurn } = this.#parts;
    const work = queue.ownWork(agent, launch);
    let own: Reports | undefined;
    const inOrder = (use: (reports: Reports) => void): void => {
      const take = (): void => {
        const turn = own ? undefined : beginTurn(work);
        if (turn) own = this.open(turn);
        use(own ?? unbound);
      };
      if (this.#held.length > 0 || queue.current?.hasTag('holdsAgentWork')) this.#held.push(take);
      else take();
    };
    const unbound: Reports = {
      emit: (event) => (event?.type === 'usage' && event.data ? work.count(event) : agent.emit(event)),
      ask: this.ask,
      beforeStep: async () => work.mayStep(),
      end() {
        own = unbound;
        work.end();
      },
    };
    const beforeStep = async (): Promise<boolean> => {
      await work.budgets.catchUp.pending;
      return new Promise((resolve) => inOrder((reports) => resolve(reports.beforeStep?.() ?? true)));
    };
    inOrder(() => {});
    return {
      prompt: '',
      parts: [],
      permissions: agent.config.settings.permissions,
      emit: (event) => inOrder(({ emit }) => emit(event)),
      end: (result) => inOrder(({ end }) => end(result)),
      get beforeStep() {
        return work.isBudgeted ? beforeStep : undefined;
      },
      ask(ask, reply) {
        let withdraw: () => void;
        // It may be held, and its failure is then reported later.
        if (ask instanceof Promise) ask.catch(() => {});
        inOrder((reports) => (withdraw = reports.ask(ask, reply)));
        return () => inOrder(() => withdraw());
      },
    };
  }

  /** Reports what was held. */
  catchUp(): void {
    for (const take of this.#held.splice(0)) take();
  }

  /** Hands a request to its turn, once the files that it names have been looked at. Returns what withdraws it. */
  #raise(turn: TurnDriver, given: Ask | Promise<Ask>, reply: Replier, refusals?: OwnRefusals): () => void {
    const { agent, secrets, waits, report, dismiss } = this.#parts;
    let requestId: string | undefined;
    let withdrawn = false;

    const hand = (ask: Ask, assessment: Assessment, refusal?: string): void => {
      if (withdrawn) return;
      if (!turn.isOpen) {
        dismiss(reply);
        return;
      }
      turn.output.flush();
      const { id, needsPerson } = turn.requests.add(ask, assessment, refusal);
      const byRule = !needsPerson && Boolean(assessment.isAllowed || assessment.isGranted);
      const tell = (): void => {
        if (withdrawn || !turn.isOpen) {
          turn.requests.settle(id, 'withdrawn');
          if (withdrawn) goOnWithout(id);
          else dismiss(reply);
          return;
        }
        requestId = id;
        this.#repliers.set(id, (answer) => reply(answer, byRule));
        report(turn.actor, { type: 'agent.asked', id, needsPerson, parkable: agent.isParkable });
      };
      const recorded = waits.ask(id, needsPerson, ask.kind === 'approval' ? ask.toolCallId : undefined);
      if (recorded) void recorded.then(tell);
      else tell();
    };
    const goOnWithout = (id: string): void => void waits.resume(async () => {}, id);
    const follow = (ask: Ask): Promise<void> | void => {
      // Nobody could be shown all that they would approve.
      if (nestsTooDeep(ask, MAX_NESTING + 1))
        return Promise.reject(new Error(`its input nests deeper than ${MAX_NESTING} levels.`));
      if (ask.kind === 'approval') refusals?.noteRequest(ask.toolCallId);
      const assessed = turn.requests.assess(ask, agent.boundary);
      return assessed instanceof Promise ? assessed.then((found) => hand(ask, found)) : hand(ask, assessed);
    };
    const deny = (error: unknown): void => {
      if (withdrawn) return;
      const reason = secrets.redact(`The host could not tell what this would do: ${messageOf(error)}`);
      turn.warn('bad_request', reason);
      hand(given instanceof Promise ? UNREADABLE : given, { reach: 'other' }, reason);
    };
    // A tool that ran now could start the next model call before another process's spending is known.
    const catchingUp = turn.budgets.catchUp.pending;
    const known = catchingUp ? Promise.all([given, catchingUp]).then(([ask]) => ask) : given;
    (known instanceof Promise ? known.then(follow) : follow(known))?.catch(deny);

    return () => {
      withdrawn = true;
      if (!requestId || !this.#repliers.delete(requestId)) return;
      if (turn.isOpen) goOnWithout(requestId);
      report(turn.requestActor(requestId), { type: 'agent.withdrew' });
    };
  }
}
