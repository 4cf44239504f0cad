import type { BudgetRaise, Clock, Reply, TurnInput, Usage, UsageStep } from '../../../machines/contract/index.js';
import { type Charge, countedTokens } from '../../../store/budget-store.js';
import type { ResolvedOptions } from '../options/session-config.js';
import { Account } from './account.js';
import { budgetExceeded, noLimit, noPrice, noPriceForStep } from './budget-words.js';
import { CatchUp } from './catch-up.js';
import type { SharedBudgets, Watcher } from './shared-budgets.js';
import { SpendMeter, type TurnModel } from './spend-meter.js';

/** What the budgets of a session's turns have in common. */
export interface SessionBudgets {
  service: SharedBudgets;
  /** The agent's and the session's. */
  accounts: Account[];
  /** See `Connection.resolveModel`. */
  resolveModel(name: string | undefined): string | undefined;
}

/** What the budgets of one turn are made from. */
export interface TurnBudgetsParts extends SessionBudgets {
  sessionId: string;
  turnId: string;
  input: TurnInput;
  options: ResolvedOptions;
  /** See `Adapter.reportsNoCost`. Each launch of such an agent loads the prices. */
  reportsNoCost: boolean;
  clock: Clock;
  /** How long a step waits to learn what others have spent. */
  catchUpMs: number;
  /** What the turn had used, and was charged, under an earlier owner. */
  usedBefore?: Usage;
  /** Resolves once all that has been published is stored. */
  synced(): Promise<void>;
  notice(): void;
}

/** The accounts of a session's agent and of the session itself. */
export function accountsOf(sessionId: string, { agentBudget, budget, owner }: ResolvedOptions): Account[] {
  return [
    ...(agentBudget ? [new Account(agentBudget.budget, { scope: 'agent', sessionId, owner: agentBudget.owner })] : []),
    ...(budget ? [new Account(budget, { scope: 'session', sessionId, owner })] : []),
  ];
}

/** What one turn spends, and the budgets that it is held to. `turnMachine` decides what follows from them. */
export class TurnBudgets implements Watcher {
  notice: () => void;
  readonly catchUp: CatchUp;
  readonly #parts: TurnBudgetsParts;
  readonly #meter: SpendMeter;
  #accounts: Account[];
  #denied?: BudgetRaise;

  constructor(parts: TurnBudgetsParts) {
    const { sessionId, turnId, input, options, service } = parts;
    const namer = { scope: 'turn', sessionId, turnId: input.firstTurnId ?? turnId, owner: options.owner } as const;
    this.#parts = parts;
    this.#accounts = input.budget ? [...parts.accounts, new Account(input.budget, namer)] : parts.accounts;
    this.notice = parts.notice;
    // Work that the agent began follows no budget until it is a turn, and may come before any reading.
    const read = (): Promise<void> =>
      input.origin === 'agent'
        ? this.#load().then(
            () => this.notice(),
            () => {},
          )
        : parts.synced().then(() => service.refresh());
    this.catchUp = new CatchUp({ clock: parts.clock, deadlineMs: parts.catchUpMs, read });
    const model = (): TurnModel => ({ given: input.model ?? options.model, resolved: parts.resolveModel(input.model) });
    const usesBuiltIn = (hasCost: boolean): boolean => this.#needsPrices || (parts.reportsNoCost && !hasCost);
    this.#meter = new SpendMeter(service.prices, model, usesBuiltIn);
    if (parts.usedBefore) this.#meter.startFrom(parts.usedBefore);
  }

  get shared(): readonly Account[] {
    return this.#accounts.filter(({ budget }) => budget.id !== undefined);
  }

  get usage(): Usage {
    return this.#meter.usage;
  }

  get isBudgeted(): boolean {
    return this.#accounts.length > 0;
  }

  /** Whether a budget is spent, or its dollars cannot be counted. No reading has checked the price of work that the agent began. */
  get mustStop(): boolean {
    if (this.#accounts.some(({ isSpent }) => isSpent) || this.#unpricedOther !== undefined) return true;
    return this.#parts.input.origin === 'agent' && this.#lacksPrice;
  }

  get countsDollars(): boolean {
    return this.#accounts.some(({ limit }) => limit.usd !== undefined);
  }

  /** Reads the budgets, and gives the raise to ask for if the turn needs one. Throws if the turn may not go on. */
  async read(signal: AbortSignal): Promise<BudgetRaise | undefined> {
    const { service, input, options } = this.#parts;
    if (this.shared.length > 0) service.requireStore();
    this.#watch();
    await this.#load();
    const { request, response } = input.continues ?? {};
    if (request?.kind === 'approval' && request.budget && response) await this.answer(request.budget, response);
    signal.throwIfAborted();
    if (this.#denied) throw budgetExceeded(this.#denied, options.auth, true);
    if (this.#lacksPrice) throw noPrice(this.#meter.model);
    if (this.#unpricedOther !== undefined) throw noPriceForStep(this.#unpricedOther);
    const spent = this.#accounts.filter(({ isSpent }) => isSpent);
    const final = spent.find(({ budget }) => budget.onExceeded !== 'ask');
    if (final) throw budgetExceeded(final.proposal, options.auth, false);
    return spent[0]?.proposal;
  }

  /** Has the next model call wait until the budgets have been read. */
  lookUp(): void {
    if (this.isBudgeted) this.catchUp.noteStep();
  }

  /** Is held to the same budgets as another turn from now on. */
  shareWith(other: TurnBudgets): void {
    this.#accounts = other.#accounts;
  }

  /** Passes to the turn that work of the agent's own has become. */
  passTo(notice: () => void): this {
    this.notice = notice;
    this.#watch();
    return this;
  }

  /** Whether the budget that a request is about is still spent. */
  needs(raise: BudgetRaise): boolean {
    return this.#accountFor(raise)?.isSpent === true;
  }

  /** Carries out a response. Several approvals of the same raise come to one. */
  async answer(raise: BudgetRaise, { type }: Pick<Reply, 'type'>): Promise<void> {
    const account = this.#accountFor(raise);
    if (type === 'deny') this.#denied = raise;
    if (type !== 'approve' || !account) return;
    await this.#parts.service.store?.raise(account.naming.name, raise.raiseTo);
    account.raise(raise.raiseTo);
  }

  /** Takes the turn's total from a `usage` event, which `publish` stores together with what it adds. */
  count(total: Usage, step: UsageStep | undefined, publish: (usage: Usage, charge?: Charge) => void): void {
    const { service, options, clock } = this.#parts;
    const added = this.#meter.add(total, step);
    const budgets = new Map(this.#accounts.map(({ naming: { name, sessionId } }) => [name, { name, sessionId }]));
    publish(
      this.usage,
      added && {
        ...added,
        day: new Date(clock.now()).toISOString().slice(0, 10),
        agent: options.agent,
        model: added.model.slice(0, 200).replace(/[\p{Cc}\p{Cs}]/gu, '?'),
        owner: options.owner ?? '',
        budgets: [...budgets.values()],
      },
    );
    if (!added || !this.isBudgeted) return;
    const used = { usd: added.costUsd, tokens: countedTokens(added) };
    for (const account of this.#accounts) account.add(used);
    this.notice();
    if (this.shared.length === 0) return;
    service.add(this, used);
    this.catchUp.noteStep();
  }

  /** Stops following the shared budgets, until the next `read`. */
  end(): void {
    this.#parts.service.unwatch(this);
  }

  /** Somebody else may hold a shared budget to dollars later. */
  get #needsPrices(): boolean {
    return this.countsDollars || this.shared.length > 0;
  }

  get #lacksPrice(): boolean {
    return this.countsDollars && !this.#meter.hasPrice;
  }

  get #unpricedOther(): string | undefined {
    return this.countsDollars ? this.#meter.unpricedOther : undefined;
  }

  #watch(): void {
    if (this.shared.length > 0) this.#parts.service.watch(this);
  }

  async #load(): Promise<void> {
    const { service, synced } = this.#parts;
    await synced();
    for (const account of this.#accounts) {
      const stored = await service.store?.open(account.naming);
      if (stored) account.merge(stored);
      else if (service.store) throw noLimit(account.budget.id);
    }
    if (this.#needsPrices) await service.prices.load();
  }

  #accountFor({ scope }: BudgetRaise): Account | undefined {
    return this.#accounts.find((account) => account.scope === scope);
  }
}
