import type { AnyEventObject, AnyMachineSnapshot } from 'xstate';
import type { TurnMachineOutput } from '../charts/turn-verdict.js';
import type { Ledger } from './ledger.js';

/** One effect of a move, with the ledger as it was just before. The last of each move is named `end`, and does nothing. */
export interface Moment extends Ledger {
  name: string;
  address: string;
  event: AnyEventObject;
  /** The machines once the move is over. */
  tree: Record<string, AnyMachineSnapshot>;
  /** Whether the move interrupts the turn. */
  interrupts: boolean;
  /** The names of all the move's effects. */
  all: string[];
  /** What the turn ends with, if this effect ends it. */
  verdict?: TurnMachineOutput;
  /** The request that it is about, if that is open. */
  request?: Ledger['requests'][string];
  params: unknown;
  failStop: boolean;
}

/** Promises that a single move can break, each with what breaks it. */
export type Rules = Readonly<Record<string, (moment: Moment) => unknown>>;
