import type { ResultOptions, Turn } from '../index.js';
import type { Placement } from './protocol.js';

/** What a client needs of Temporal. It names none of Temporal's types, which a user may not have installed. */
export interface Placing {
  place(sessionId: string, placement?: Placement): Promise<void>;
  attend(sessionId: string, turnId: string): Promise<void>;
  closed(sessionId: string): Promise<void>;
}

/** Makes a `run`, and has the session's workflow see each of its turns through. `note` hears of them before `onTurn`. */
export async function attending<Options extends ResultOptions, Result>(
  placer: Placing,
  options: Options,
  note: (turn: Turn) => void,
  run: (options: Options) => Promise<Result>,
): Promise<Result> {
  const signals: Promise<void>[] = [];
  const { onTurn: own = () => {} } = options ?? {};
  const onTurn: ResultOptions['onTurn'] = (turn, usedBefore) => {
    signals.push(placer.attend(turn.sessionId, turn.id));
    note(turn);
    return own(turn, usedBefore);
  };
  // What is not a function is passed on, to be refused.
  return run(typeof own === 'function' ? { ...options, onTurn } : options).finally(() => Promise.all(signals));
}
