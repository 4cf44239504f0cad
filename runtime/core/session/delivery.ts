import { setTimeout as delay } from 'node:timers/promises';
import {
  type CallProgress,
  DELIVERY_PATIENCE_MS,
  deliveryMachine,
  type Whereabouts,
} from '../../../machines/charts/delivery-machine.js';
import { type ErrorCode, ReinsError } from '../../../machines/contract/index.js';
import type { CallKey } from '../../../store/sealing/call-key.js';
import type { Store } from '../../../store/store.js';
import { systemClock } from '../async/clock.js';
import { Drivers } from '../async/drivers.js';
import { type CallResult, sealCall } from './sealed-call.js';

/** An owner that fails a call with `notTaken` has done nothing, and is about to let the session go. */
type Held<Call> = { sessionId: string; call: Call; notTaken?: ErrorCode };
type Unheld = { sessionId: string; place(): Promise<void> };

/** What a look at a session finds: an order's result, the call for its owner, how to get it one, or that it has just changed hands. */
export type Found<Value, Call> = { value: Value } | Held<Call> | Unheld | 'moved';

/** A call that is in the store, under `key`, for the owner with the public key `to`. */
type Posted = { key: number; to: string; openResult(sealed: string): Promise<CallResult> };

/** What a delivery needs of its runtime. */
interface DeliveryParts<Value, Call> {
  store: Store;
  key: CallKey;
  locate(): Promise<Found<Value, Call>>;
  /** Has this runtime take its own calls now, since it may have become the owner. */
  serve(): Promise<void>;
}

const POLL_MS = 50;
/** A dead owner holds its sessions for 1.5 leases, and a caller who gave up sooner would not learn that it is gone. */
const PATIENCE_IN_LEASES = 2;

const drivers = new Drivers<Delivery<unknown, unknown>>();

const wiredDelivery = deliveryMachine.provide({
  actors: {
    locate: drivers.attempt((delivery) => delivery.locate()),
    place: drivers.attempt((delivery) => delivery.place()),
    post: drivers.attempt((delivery) => delivery.post()),
    poll: drivers.attempt((delivery) => delivery.poll()),
    pause: drivers.step(() => delay(POLL_MS)),
    withdraw: drivers.step((delivery) => delivery.withdraw()),
  },
  delays: { patience: (scope) => drivers.of(scope).patienceMs },
});

/** The payloads of one order's delivery, and the steps that use them. `deliveryMachine` decides when each happens. */
export class Delivery<Value, Call> {
  readonly patienceMs: number;
  readonly #parts: DeliveryParts<Value, Call>;
  /** What the latest look has found, and then the owner's answer. */
  #found = {} as { value: Value } & Held<Call> & Unheld;
  /** The public key of the owner that the latest look has found. */
  #ownerKey?: string;
  #posted = {} as Posted;

  constructor(parts: DeliveryParts<Value, Call>) {
    this.#parts = parts;
    this.patienceMs = Math.max(DELIVERY_PATIENCE_MS, PATIENCE_IN_LEASES * (parts.store.lease?.leaseMs ?? 0));
  }

  /** Resolves once the order is carried out. Other processes know no simulated clock, so it runs in real time. */
  async run(): Promise<Value> {
    const { end, error } = await drivers.run(wiredDelivery, this, { clock: systemClock }).ended;
    const { sessionId, value } = this.#found;
    if (end.matches('unplaced')) {
      const message = `No runtime took session "${sessionId}". Another session may hold its conversation: close that one first.`;
      throw new ReinsError('session_owned', message);
    }
    if (end.matches('unanswered')) {
      const message = `The process that holds session "${sessionId}" did not answer within ${this.patienceMs} ms. It may be frozen, or the store may be.`;
      throw new ReinsError('timeout', message, { uncertain: true });
    }
    if (end.matches('failed')) throw error;
    return value;
  }

  async locate(): Promise<Whereabouts> {
    const found = await this.#parts.locate();
    if (found === 'moved') return found;
    this.#found = found as never;
    if (!('call' in found)) return 'value' in found ? 'done' : 'unheld';
    const session = await this.#parts.store.session(found.sessionId);
    this.#ownerKey = session?.callKey;
    return session?.info.live ? 'held' : 'moved';
  }

  place(): Promise<void> {
    return this.#found.place();
  }

  async post(): Promise<void> {
    const { store, key } = this.#parts;
    const { sessionId, call } = this.#found;
    const to = this.#ownerKey;
    if (to === undefined) {
      const message = `Session "${sessionId}" is held by an earlier release of Reins, which cannot take a sealed call. Upgrade that program.`;
      throw new ReinsError('session_owned', message, { sessionId });
    }
    const { body, openResult } = await sealCall(key, to, sessionId, call);
    this.#posted = { key: await store.post(sessionId, body), to, openResult };
  }

  async poll(): Promise<CallProgress> {
    const { store, serve } = this.#parts;
    const found = this.#found;
    await serve();
    await store.recover();
    const { key, to, openResult } = this.#posted;
    const isHeld = (await store.session(found.sessionId))?.callKey === to;
    const sealed = await store.resultOf(key);
    if (!sealed) return isHeld ? 'pending' : 'ownerless';
    const result = await openResult(sealed as string);
    if ('error' in result && result.error.code === found.notTaken) return 'ownerless';
    if ('error' in result) throw ReinsError.fromJSON(result.error);
    found.value = result.value as Value;
    return 'answered';
  }

  async withdraw(): Promise<void> {
    await this.#parts.store.withdraw(this.#posted.key).catch(() => {});
  }
}
