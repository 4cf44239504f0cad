import { type Actor, createActor, type InspectionEvent } from 'xstate';
import { ownWorkMachine } from '../../../machines/charts/own-work-machine.js';
import {
  type AgentEvent,
  type AgentHost,
  type Connection,
  ReinsError,
  type TurnInput,
} from '../../../machines/contract/index.js';
import type { Charge } from '../../../store/budget-store.js';
import { Drivers } from '../async/drivers.js';
import { onAbort } from '../async/on-abort.js';
import { defined } from '../options/parse.js';
import { TurnBudgets, type TurnBudgetsParts } from './turn-budgets.js';

/** What own work needs of the session's latest turn. */
interface LatestTurn {
  readonly id: string;
  readonly accepted: { input: TurnInput };
  readonly budgets: TurnBudgets;
  readonly signal: AbortSignal;
  hasTag(tag: string): boolean;
}

/** What own work needs of its agent. */
export interface WorkingAgent {
  /** Publishes an event that belongs to no turn. */
  emit(event: AgentEvent, charge?: Charge): void;
  use(call: (connection: Connection) => Promise<void>): Promise<void>;
}

/** The launch in which the agent works. */
export interface WorkingLaunch extends Pick<AgentHost, 'lost'> {
  /** Aborts when it closes. */
  signal: AbortSignal;
}

interface OwnWorkParts {
  agent: WorkingAgent;
  launch: WorkingLaunch;
  budgets: Omit<TurnBudgetsParts, 'input' | 'notice' | 'turnId'>;
  cancelMs: number;
  inspect?: (event: InspectionEvent) => void;
  latest(): LatestTurn | undefined;
}

const INPUT: TurnInput = { prompt: '', origin: 'agent' };

const NOT_STOPPED =
  'A budget is spent, and the agent did not stop the work that it began by itself (timeouts.cancel). The session is retired.';

const drivers = new Drivers<OwnWorkParts>();

const wiredOwnWork = ownWorkMachine.provide({
  actors: { cancel: drivers.step(({ agent }) => agent.use((connection) => connection.cancel())) },
  actions: {
    stopTurn: (scope) => drivers.of(scope).latest()?.budgets.notice(),
    lose: (scope) => drivers.of(scope).launch.lost(new ReinsError('budget_exceeded', NOT_STOPPED, { uncertain: true })),
  },
});

/**
 * What an agent spends on work that it began by itself, until the session is free to make that a turn. It is held to the
 * budgets of the session's latest turn, as it follows from that turn's prompt or an earlier one. `ownWorkMachine` stops it.
 */
export class OwnWork {
  /** The turn that the work becomes takes these over. */
  readonly budgets: TurnBudgets;
  readonly #parts: OwnWorkParts;
  readonly #actor: Actor<typeof ownWorkMachine>;

  constructor(parts: OwnWorkParts) {
    const { budgets, cancelMs, inspect, launch } = parts;
    this.#parts = parts;
    this.#actor = createActor(wiredOwnWork, { id: 'ownWork', clock: budgets.clock, input: { cancelMs }, inspect });
    drivers.set(this.#actor, parts);
    this.#actor.subscribe({ complete: onAbort(launch.signal, () => this.end()) });
    this.#actor.start();
    this.budgets = new TurnBudgets({ ...budgets, turnId: '', input: INPUT, notice: () => this.#notice() });
    this.#follow();
    this.budgets.lookUp();
  }

  get isBudgeted(): boolean {
    return this.budgets.isBudgeted || this.#parts.latest()?.budgets.isBudgeted === true;
  }

  /** Hands it over, and gives the input of the turn that it becomes. That names the budget, so that a turn which continues it shares that too. */
  takeInput(): TurnInput {
    const latest = this.#follow();
    this.end();
    const { budget, firstTurnId = latest?.id } = latest?.accepted.input ?? {};
    return defined({ ...INPUT, budget, firstTurnId: budget && firstTurnId });
  }

  count({ step, ...event }: Extract<AgentEvent, { type: 'usage' }>): void {
    this.#follow();
    this.budgets.count(event.data, step, (data, charge) => this.#parts.agent.emit({ ...event, data }, charge));
  }

  /** See `AgentTurn.beforeStep`. */
  mayStep(): boolean {
    this.#notice();
    return this.#isWorking;
  }

  /** Nothing that its budgets learn from now on may stop other work. */
  end(): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send({ type: 'end' });
  }

  get #isWorking(): boolean {
    return this.#actor.getSnapshot().matches('working');
  }

  #notice(): void {
    if (!this.#isWorking) return;
    const latest = this.#follow();
    if (!this.budgets.mustStop) return;
    const withTurn = latest?.hasTag('hearsAgent') === true && !latest.signal.aborted && latest.budgets.mustStop;
    this.#actor.send({ type: 'budget.spent', withTurn });
  }

  #follow(): LatestTurn | undefined {
    const latest = this.#parts.latest();
    if (latest) this.budgets.shareWith(latest.budgets);
    return latest;
  }
}
