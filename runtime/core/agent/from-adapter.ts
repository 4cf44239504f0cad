import { type AnyActorRef, type CallbackActorLogic, fromCallback } from 'xstate';
import type { Envelope } from '../../../machines/charts/agent-messages.js';
import type { Connection, ReinsError, Reply } from '../../../machines/contract/index.js';
import type { OwnWork } from '../budgets/own-work.js';
import type { Checkpoints } from '../checkpoints/checkpoints.js';
import type { Secrets } from '../session/secrets.js';
import { type CallSite, callTool } from '../tools/call-tool.js';
import { holdBack } from '../turns/survey.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { notRunning } from '../turns/turn-error.js';
import type { TurnQueue } from '../turns/turn-queue.js';
import { hasDeniedMounts } from '../workspaces/denied-files.js';
import { AgentTurns, type Replier, type Report } from './agent-turn.js';
import type { HostCalls, SessionAgent } from './session-agent.js';

/** Where the `agent` actor finds the payloads that its events leave out. */
export interface AgentParts {
  agent: Readonly<SessionAgent>;
  secrets: Secrets;
  checkpoints: Pick<Checkpoints, 'mark' | 'waits'>;
  queue: Readonly<Pick<TurnQueue, 'current' | 'ownWork'>>;
  callSite: Pick<CallSite, 'sessionId' | 'clock' | 'term'>;
  /** Makes a turn for work that the agent has begun, if the session is free for one. */
  beginTurn(work: OwnWork): TurnDriver | undefined;
  /** Keeps the error of a loss that the session is about to hear of. */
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
    const { waits } = parts.checkpoints;
    const stopped = new AbortController();
    let launched: Promise<unknown> = Promise.resolve();

    const report: Report = (to, event) => {
      if (isRunning(to)) sendBack({ ...event, to });
    };
    /** Commands reach the adapter in order, behind the launch, and so never in the middle of a chart's transition. */
    const call = (use: (connection: Connection) => Promise<void>): Promise<void> => launched.then(() => agent.use(use));
    const notePrompt = (): void => void (agent.copier && agent.copier.promptsSent++);
    const dismiss = (reply: Replier): void => void call(() => reply({ type: 'cancel' })).catch(() => {});
    const turns = new AgentTurns({
      agent,
      secrets,
      waits,
      queue,
      beginTurn: (work) => parts.beginTurn(work),
      report,
      dismiss,
    });
    const hostCalls: HostCalls = {
      beginTurn(launch) {
        notePrompt();
        return turns.begunByAgent(launch);
      },
      callTool: (toolCall) => callTool(toolCall, { ...callSite, agent, turn: queue.current, ask: turns.ask }),
      lost(cause) {
        if (stopped.signal.aborted) return;
        parts.noteLoss(secrets.failure(cause, 'The agent was lost'));
        sendBack({ type: 'lost' });
      },
    };

    receive((command) => {
      const { from } = command;
      const turn = queue.current as TurnDriver;
      /** Tells the sender how its command went, if it still `listens`. The error itself goes to `keep`. */
      const reply = (
        work: Promise<void>,
        what: string,
        keep: (error: ReinsError) => void,
        listens: (isAccepted: boolean) => boolean = () => isRunning(from),
      ): void =>
        void work.then(
          () => listens(true) && report(from, { type: 'agent.accepted' }),
          (cause: unknown) => {
            if (!listens(false)) return;
            const error = secrets.failure(cause, `The ${what} could not be delivered`);
            keep(error);
            const stakes = error.code === 'resume_failed' && { unresumed: agent.unresumed };
            report(from, { type: 'agent.refused', uncertain: error.uncertain, ...stakes });
          },
        );
      const failTurn = (error: ReinsError): void => turn.noteFailure(error);

      switch (command.type) {
        case 'launch':
        case 'relaunch': {
          const opening = agent.open(hostCalls, command.type === 'relaunch');
          launched = opening.catch(() => {});
          return reply(opening, 'launch', () => {});
        }
        case 'prompt': {
          const { isLatest, ...reports } = turns.open(turn);
          const mark = (where: string): void => void (isLatest() && parts.checkpoints.mark(turn.id, where));
          notePrompt();
          const given = { ...turn.takePrompt(), ...reports, mark };
          const work = waits.resume(() =>
            call(async (connection) => (isRunning(from) ? connection.prompt(given) : undefined)),
          );
          // Output may have proved the admission already, and a refusal after that still counts.
          const listens = (isAccepted: boolean): boolean =>
            isLatest() && turn.hasTag(isAccepted ? 'awaitsAdmission' : 'hearsAgent');
          return reply(work, 'prompt', failTurn, listens);
        }
        case 'answer': {
          const { requestId: id } = command;
          // The agent is not left waiting for an answer whose request has expired on the way.
          const deliver = async (): Promise<void> => {
            // Only now, since a request may wait for long.
            const mayLeak = hasDeniedMounts(agent.config) && turn.requests.letsProgramRun(id);
            const refusal = mayLeak ? await holdBack(agent, turn) : undefined;
            const answer: Reply = isRunning(from) ? (refusal ?? turn.requests.replyTo(id)) : { type: 'cancel' };
            return turn.gate.answer(id, answer) ?? turns.reply(id, answer);
          };
          const work = waits.resume(() => call(deliver), id);
          return reply(work, 'response', (error) => turn.requests.noteFailure(id, error));
        }
        case 'steer': {
          const text = turn.steers.take();
          const work = call(async (connection) => {
            if (!turn.hasTag('hearsAgent')) throw notRunning();
            if (!connection.steer) return turn.attempts.holdSteer(text);
            notePrompt();
            await connection.steer(text);
            turn.attempts.noteSteer(text);
          });
          return reply(work, 'steer', (error) => turn.steers.noteFailure(error));
        }
        case 'cancel': {
          turn.stopTools();
          const work = call(async (connection) => (isRunning(from) ? connection.cancel() : undefined));
          return reply(work, 'cancel', failTurn);
        }
        case 'dismiss':
          return dismiss((cancel) => turns.reply(command.requestId, cancel));
        case 'catchUp':
          // Held work may begin a turn, so like a command it goes behind the launch and the transition that asks for it.
          return void launched.then(() => turns.catchUp());
      }
    });

    return () => {
      stopped.abort();
      void agent.release();
    };
  });
}

function isRunning(actor: AnyActorRef | undefined): boolean {
  return actor?.getSnapshot().status === 'active';
}
