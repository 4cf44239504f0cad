import { setTimeout as delay } from 'node:timers/promises';
import { createActor, waitFor } from 'xstate';
import { type CallProgress, deliveryMachine, type Whereabouts } from '../../../machines/charts/delivery-machine.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { systemClock } from '../async/clock.js';
import { Drivers } from '../async/drivers.js';

/** The steps of one order's delivery. `deliveryMachine` decides when each happens. */
export interface DeliverySteps {
  /** The session, as far as it is known by now. */
  sessionId(): string;
  patienceMs: number;
  locate(): Promise<Whereabouts>;
  place(): Promise<void>;
  post(): Promise<void>;
  poll(): Promise<CallProgress>;
  /** Takes back the call that is posted, if one is. It never rejects. */
  withdraw(): Promise<void>;
}

const POLL_MS = 50;

const drivers = new Drivers<DeliverySteps>();

const wiredDelivery = deliveryMachine.provide({
  actors: {
    locate: drivers.step(({ locate }) => locate()),
    place: drivers.step(({ place }) => place()),
    post: drivers.step(({ post }) => post()),
    poll: drivers.step(({ poll }) => poll()),
    pause: drivers.step(() => delay(POLL_MS)),
    withdraw: drivers.step(({ withdraw }) => withdraw()),
  },
  delays: { patience: (scope) => drivers.of(scope).patienceMs },
});

/** Resolves once the order is carried out. Other processes know no simulated clock, so it runs in real time. */
export async function runDelivery(steps: DeliverySteps): Promise<void> {
  const actor = createActor(wiredDelivery, { clock: systemClock });
  drivers.set(actor, steps);
  const end = await waitFor(actor.start(), ({ status }) => status === 'done').finally(steps.withdraw);
  if (end.matches('unplaced')) {
    const message = `No runtime took session "${steps.sessionId()}". Another session may hold its conversation: close that one first.`;
    throw new ReinsError('session_owned', message);
  }
  if (end.matches('unanswered')) {
    const message = `The process that holds session "${steps.sessionId()}" did not answer within ${steps.patienceMs} ms. It may be frozen.`;
    throw new ReinsError('timeout', message, { uncertain: true });
  }
}
