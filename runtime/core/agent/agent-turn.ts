import type { AnyActorRef } from 'xstate';
import type { AgentReply, AgentReport } from '../../../machines/charts/agent-messages.js';
import { type AgentTurn, type Ask, messageOf, type Reply } from '../../../machines/contract/index.js';
import { type Reach, reachOf } from '../session/reach.js';
import type { Secrets } from '../session/secrets.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import type { SessionAgent } from './session-agent.js';

/** Sends an event back to the actor that it is for, if that still runs. */
export type Report = (to: AnyActorRef | undefined, event: AgentReply | AgentReport) => void;

/** The half of `AgentTurn` through which an agent reports. */
type Reports = Pick<AgentTurn, 'emit' | 'ask' | 'end'>;

/** An adapter's means to answer one request. */
export type Replier = (reply: Reply) => Promise<void>;

/** One prompt, from the agent's side. */
interface OpenPrompt {
  reports: Reports;
  /** Tells the turn, once, that the agent has the prompt. */
  admit(): void;
  isAdmitted(): boolean;
}

interface AgentTurnsParts {
  agent: Readonly<Pick<SessionAgent, 'boundary' | 'config' | 'emit' | 'isParkable' | 'use'>>;
  secrets: Secrets;
  beginTurn(): TurnDriver | undefined;
  report: Report;
  /** Tells the agent that nobody will answer a request. */
  dismiss(reply: Replier): void;
}

/** Turns what an adapter says through `AgentTurn` into events for the charts. Output goes straight to the journal. */
export class AgentTurns {
  readonly #parts: AgentTurnsParts;
  /** For each request of the latest prompt that the agent waits on, by id. */
  readonly #repliers = new Map<string, Replier>();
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

  /** What answers a request. It is forgotten once the agent has taken a reply. */
  replierOf(requestId: string): Replier {
    const replier = this.#repliers.get(requestId);
    return async (reply) => {
      await replier?.(reply);
      this.#repliers.delete(requestId);
    };
  }

  /** Listens to the agent on a turn's next prompt, until it ends that prompt or the turn stops hearing it. */
  open(turn: TurnDriver, admitted = false): OpenPrompt {
    const { report, secrets } = this.#parts;
    const { actor } = turn;
    let state: 'sent' | 'admitted' | 'ended' = admitted ? 'admitted' : 'sent';
    const admit = (): void => {
      if (state !== 'sent') return;
      state = 'admitted';
      report(actor, { type: 'agent.accepted' });
    };
    // Any output proves admission, so `turn.started` comes first however the adapter orders its reports.
    const isHeard = (): boolean => {
      admit();
      return state === 'admitted' && actor?.getSnapshot().hasTag('hearsAgent') === true;
    };
    const reports: Reports = {
      emit(event) {
        const activity = isHeard() && turn.addOutput(event);
        if (activity) report(actor, { type: 'agent.active', activity });
      },
      ask: (ask, reply) => {
        admit();
        return this.#raise(turn, ask, reply);
      },
      end(result) {
        if (!isHeard()) return;
        state = 'ended';
        if (result.status === 'failed') turn.noteFailure(secrets.failure(result.error, 'The agent failed'));
        report(actor, { type: 'agent.ended', status: result.status, review: turn.noteResult(result) });
      },
    };
    this.#repliers.clear();
    this.#latest = reports;
    return { reports, admit, isAdmitted: () => state !== 'sent' };
  }

  /**
   * Work that the agent began by itself. It becomes a turn as soon as the session is free. Until then its events belong
   * to no turn and its requests are raised on the turn in progress, whose answer it can never be.
   */
  begunByAgent(): AgentTurn {
    const { agent, beginTurn } = this.#parts;
    let own: Reports | undefined;
    let ended = false;
    const bound = (): Reports | undefined => {
      const turn = own || ended ? undefined : beginTurn();
      if (turn) own = this.open(turn, true).reports;
      return own;
    };
    bound();
    return {
      prompt: '',
      parts: [],
      permissions: agent.config.settings.permissions,
      emit: (event) => (bound() ?? agent).emit(event),
      ask: (ask, reply) => (bound() ?? this).ask(ask, reply),
      end(result) {
        ended = true;
        own?.end(result);
      },
    };
  }

  /** Hands a request to its turn, once the files that it names have been looked at. Returns what withdraws it. */
  #raise(turn: TurnDriver, given: Ask | Promise<Ask>, reply: Replier): () => void {
    const { agent, secrets, report, dismiss } = this.#parts;
    let requestId: string | undefined;
    let withdrawn = false;

    const hand = (ask: Ask, reach: Reach): void => {
      if (withdrawn) return;
      if (!turn.isOpen) {
        dismiss(reply);
        return;
      }
      turn.output.flush();
      const { id, needsPerson } = turn.requests.add(ask, reach);
      requestId = id;
      this.#repliers.set(id, reply);
      report(turn.actor, { type: 'agent.asked', id, needsPerson, parkable: agent.isParkable });
    };
    const follow = (ask: Ask): Promise<void> | void => {
      const reach = reachOf(ask, agent.boundary);
      return typeof reach === 'string' ? hand(ask, reach) : reach.then((found) => hand(ask, found));
    };
    const deny = (error: unknown): void => {
      if (withdrawn) return;
      const reason = secrets.redact(`The host could not tell what this would do: ${messageOf(error)}`);
      turn.warn('bad_request', reason);
      agent.use(() => reply({ type: 'deny', reason })).catch(() => {});
    };
    (given instanceof Promise ? given.then(follow) : follow(given))?.catch(deny);

    return () => {
      withdrawn = true;
      if (requestId && this.#repliers.delete(requestId))
        report(turn.requestActor(requestId), { type: 'agent.withdrew' });
    };
  }
}
