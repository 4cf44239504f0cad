import { type AnyActorRef, type CallbackActorLogic, fromCallback } from 'xstate';
import type { Envelope } from '../../../machines/charts/agent-messages.js';
import type { AgentTurn, Connection, ReinsError } from '../../../machines/contract/index.js';
import type { Secrets } from '../session/secrets.js';
import { type CallSite, callTool } from '../tools/call-tool.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import type { TurnQueue } from '../turns/turn-queue.js';
import { AgentTurns, type Replier, type Report } from './agent-turn.js';
import type { SessionAgent } from './session-agent.js';

/** Where the `agent` actor finds the payloads that its events leave out. */
export interface AgentParts {
  agent: Readonly<SessionAgent>;
  secrets: Secrets;
  queue: Readonly<Pick<TurnQueue, 'current'>>;
  callSite: Pick<CallSite, 'sessionId' | 'clock' | 'term'>;
  /** Makes a turn for work that the agent has begun, if the session is free for one. */
  beginTurn(): TurnDriver | undefined;
  /** Keeps the words for a loss that the session is about to hear of. */
  noteLoss(error: ReinsError): void;
}

/**
 * Makes the `agent` actor, which speaks for any adapter. It takes the charts' commands, calls the adapter, and sends
 * back the result and whatever the adapter reports. When it is stopped, its agent is ended.
 */
export function fromAdapter(partsOf: (system: object) => AgentParts): CallbackActorLogic<Envelope> {
  return fromCallback<Envelope>(({ system, receive, sendBack }) => {
    const parts = partsOf(system);
    const { agent, secrets, queue, callSite } = parts;
    const stopped = new AbortController();
    let launched: Promise<unknown> = Promise.resolve();

    const report: Report = (to, event) => {
      if (isWaiting(to)) sendBack({ ...event, to });
    };
    const lose = (cause: unknown): void => {
      if (stopped.signal.aborted) return;
      parts.noteLoss(secrets.failure(cause, 'The agent was lost'));
      sendBack({ type: 'lost' });
    };
    /** Commands reach the adapter in order, behind the launch, and so never in the middle of a chart's transition. */
    const call = (use: (connection: Connection) => Promise<void>, from?: AnyActorRef): Promise<void> =>
      launched.then(() => (!from || isWaiting(from) ? agent.use(use) : undefined));
    const dismiss = (reply: Replier): void => void call(() => reply({ type: 'cancel' })).catch(() => {});
    const turns = new AgentTurns({ agent, secrets, beginTurn: () => parts.beginTurn(), report, dismiss });

    /** Tells a command's sender how it went, once `keep` has the words for a failure. */
    const replyTo = (from: AnyActorRef, work: Promise<void>, doing: string, keep?: (error: ReinsError) => void): void =>
      void work.then(
        () => report(from, { type: 'agent.accepted' }),
        (cause: unknown) => {
          const error = secrets.failure(cause, doing);
          if (isWaiting(from)) keep?.(error);
          report(from, { type: 'agent.refused', uncertain: error.uncertain });
        },
      );

    const launch = (from: AnyActorRef): void => {
      const opening = agent.open({
        lost: lose,
        beginTurn: () => turns.begunByAgent(),
        callTool: (toolCall) => callTool(toolCall, { ...callSite, agent, turn: queue.current, ask: turns.ask }),
      });
      launched = opening.catch(() => {});
      replyTo(from, opening, 'The agent could not be started');
    };

    const prompt = (from: AnyActorRef, turn: TurnDriver): void => {
      const { reports, admit, isAdmitted } = turns.open(turn);
      const given: AgentTurn = { ...turn.takePrompt(), ...reports };
      void call((connection) => connection.prompt(given), from).then(admit, (cause: unknown) => {
        const error = secrets.failure(cause, 'The prompt could not be delivered');
        if (!isWaiting(from)) return;
        // The agent has both worked on the prompt and refused it, so nothing more that it says can be trusted.
        if (isAdmitted()) return lose(error);
        turn.noteFailure(error);
        report(from, { type: 'agent.refused', uncertain: error.uncertain });
      });
    };

    receive((command) => {
      const { from } = command;
      const turn = queue.current as TurnDriver;
      // A sender may have ended while its command waited in the mailbox.
      if (command.type !== 'dismiss' && !isWaiting(from)) return;
      switch (command.type) {
        case 'launch':
          return launch(from);
        case 'prompt':
          return prompt(from, turn);
        case 'dismiss':
          return dismiss(turns.replierOf(command.requestId));
        case 'answer': {
          const { requestId: id } = command;
          const [replier, reply] = [turns.replierOf(id), turn.requests.replyTo(id)];
          const work = call(() => replier(reply), from);
          return replyTo(from, work, 'The response could not be delivered', (error) =>
            turn.requests.noteFailure(id, error),
          );
        }
        case 'steer': {
          const text = turn.steers.take();
          const work = call(
            async (connection) => (connection.steer ? connection.steer(text) : turn.attempts.hold(text)),
            from,
          );
          return replyTo(from, work, 'The steer could not be delivered', (error) => turn.steers.noteFailure(error));
        }
        case 'cancel': {
          turn.stopTools();
          const work = call((connection) => connection.cancel(), from);
          return replyTo(from, work, 'The cancel could not be delivered', (error) => turn.noteFailure(error));
        }
      }
    });

    return () => {
      stopped.abort();
      void agent.release();
    };
  });
}

function isWaiting(actor: AnyActorRef | undefined): boolean {
  return actor?.getSnapshot().status === 'active';
}
