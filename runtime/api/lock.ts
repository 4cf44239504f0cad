import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { LOCK_PATIENCE_MS, lockMachine } from '../../machines/charts/lock-machine.js';
import { ReinsError } from '../../machines/contract/index.js';
import type { Store } from '../../store/store.js';
import { systemClock } from '../core/async/clock.js';
import { Drivers } from '../core/async/drivers.js';
import { parse } from '../core/options/parse.js';

/** A name that no other call on the store has, until it is released or its process dies. */
export interface Lock extends AsyncDisposable {
  /** It never rejects. */
  release(): Promise<void>;
}

const drivers = new Drivers<() => Promise<boolean>>();
const wiredLock = lockMachine.provide({ actors: { take: drivers.attempt((take) => take()) } });

/** See `Runtime.lock`. `store` throws once the runtime is closed. Other processes know no simulated clock. */
export async function takeLock(store: () => Store, given: string): Promise<Lock> {
  const [name, token] = [parse(z.string().min(1), given, 'lock name'), randomUUID()];
  const { namedLocks } = store();
  if (!namedLocks) throw new ReinsError('unsupported', 'With "store: false" there is nowhere to keep a lock.');
  const take = async (): Promise<boolean> => store() && namedLocks.take(name, token);
  const { end, error } = await drivers.run(wiredLock, take, { clock: systemClock }).ended;
  if (end.matches('failed')) throw error;
  if (end.matches('late')) {
    throw new ReinsError('timeout', `A lock was not released within ${LOCK_PATIENCE_MS} ms. Its holder may be frozen.`);
  }
  const release = (): Promise<void> => namedLocks.release(token).catch(() => {});
  return { release, [Symbol.asyncDispose]: release };
}
