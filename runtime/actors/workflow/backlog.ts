import { createActor, fromPromise, waitFor } from 'xstate';
import { backlogMachine } from '../../../machines/index.js';
import type { WorkflowClaim, WorkflowStep } from '../../index.js';
import type { Member, Ordering } from '../workflow-scope.js';
import type { Timers } from './timers.js';

interface Item {
  at: number;
  /** Set if it is the result of this step. */
  step?: WorkflowStep;
  /** Resolves when the machine has it. */
  deliver(signal: AbortSignal): unknown;
}

/**
 * What has arrived for a workflow while nobody ran it: results, responses and events. The machine gets these and its overdue
 * timers in the order of their times, as it would have if it had been running.
 */
export class Backlog implements Ordering {
  readonly #items: Item[];
  /** The time up to which the machine has been brought. */
  #now = -Infinity;
  #waits: { at: number; resolve(): void }[] = [];

  private constructor(items: Item[]) {
    this.#items = items.sort((a, b) => a.at - b.at);
  }

  /** Gives nothing if nothing has arrived. `onEvent` gets the events that others have sent. */
  static async read(
    claim: WorkflowClaim,
    members: Member[],
    onEvent: (event: { type: string }) => void,
  ): Promise<Backlog | undefined> {
    const items: Item[] = [];
    for (const member of members) for (const step of member.steps) items.push(...(await itemsOf(claim, member, step)));
    let at = 0;
    for (const message of await claim.messages()) {
      // Events keep the order in which they were sent, whatever their senders' clocks say.
      at = Math.max(at, message.at);
      items.push({ at, deliver: () => claim.take(message, onEvent) });
    }
    return items.length > 0 ? new Backlog(items) : undefined;
  }

  reached(when: number | WorkflowStep): Promise<void> {
    const at = typeof when === 'number' ? when : (this.#items.find(({ step }) => isSame(when, step))?.at ?? Infinity);
    return at <= this.#now ? Promise.resolve() : new Promise((resolve) => this.#waits.push({ at, resolve }));
  }

  /** Delivers it all, and then calls `onLive`. It must not be called inside an action. */
  play(timers: Timers, clock: WorkflowClaim['clock'], onLive: () => void): void {
    let next = 0;
    const deliver = fromPromise<void, undefined>(async ({ signal }) => {
      const item = this.#items[next++] as Item;
      this.#advance(timers, item.at);
      await item.deliver(signal);
    });
    const actor = createActor(backlogMachine.provide({ actors: { deliver } }), { input: this.#items.length, clock });
    actor.subscribe({
      complete: () => {
        this.#advance(timers, Infinity);
        onLive();
      },
    });
    actor.start();
  }

  #advance(timers: Timers, to: number): void {
    this.#now = to;
    timers.allowUntil(to);
    for (const { at, resolve } of this.#waits) if (at <= to) resolve();
    this.#waits = this.#waits.filter(({ at }) => at > to);
  }
}

async function itemsOf(claim: WorkflowClaim, member: Member, step: WorkflowStep): Promise<Item[]> {
  const { self } = member;
  // The actor of an ask tells its parent of no request.
  const { seq: told = Infinity } = self.getSnapshot().context;
  const hasResult = (): boolean => !member.isActive || !member.steps.some((own) => isSame(step, own));
  return (await claim.arrivalsOf(step)).flatMap(({ at, report }): Item[] => {
    if (!report) return [{ at, step, deliver: (signal) => waitFor(self, hasResult, { signal }) }];
    return report.seq > told ? [{ at, deliver: () => member.isActive && self.send(report) }] : [];
  });
}

function isSame(step: WorkflowStep, other: WorkflowStep | undefined): boolean {
  return step.sessionId === other?.sessionId && step.turnId === other.turnId;
}
