import type { Access } from '../sql/access.js';
import type { Backend } from '../sql/backend.js';

/** A row that one process at a time may hold. */
interface Claimed {
  holder: string | null;
  claim: string | null;
}

/** Tells which claims on workflows or worktrees still count. */
export class LivingClaims {
  readonly #holders: Backend['holders'];
  readonly #access: Access;
  /** Tokens whose release has not been committed. They count as dead although their holder lives. */
  readonly #released = new Set<string>();

  constructor({ holders }: Backend, access: Access) {
    this.#holders = holders;
    this.#access = access;
  }

  /** The rows whose holder is alive. */
  async among<Row extends Claimed>(rows: Row[]): Promise<Row[]> {
    const held = rows.filter(({ claim }) => claim !== null && !this.#released.has(claim));
    const holders = [...new Set(held.map(({ holder }) => holder as string))];
    const dead = new Set(await this.#access.read(() => this.#holders.dead(holders)));
    return held.filter(({ holder }) => !dead.has(holder as string));
  }

  /** As `among` for one row, after waiting for a holder that is in doubt. */
  async has(row: Claimed): Promise<boolean> {
    await this.#access.read(async () => this.#holders.awaitVerdict?.(row.holder as string));
    return (await this.among([row])).length > 0;
  }

  /** Ends a claim at once, even if the write that gives it up fails. */
  async release(token: string, write: Parameters<Access['write']>[0]): Promise<void> {
    this.#released.add(token);
    await this.#access.write(write);
    this.#released.delete(token);
  }
}
