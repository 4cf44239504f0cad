import { frameIn, takeLines } from './lines.js';
import { FROM_HOST, OWN_OPTIONS, type RefusalMeta, type Release, TO_HOST } from './names.js';

interface Frame {
  id?: string | number;
  method?: string;
  params?: unknown;
  result?: Partial<Release> & { _meta?: RefusalMeta };
}

/** What a preload does with the host's frames. */
interface Handlers {
  /** By method. What one returns is the result of a request. */
  methods: Record<string, (params: unknown) => unknown>;
  /** Hears of a refused permission just before the agent does. */
  onRefusal?(refusal: RefusalMeta['reins']): void;
}

/** Gives the agent's commands the `NODE_OPTIONS` that they would have had. False if this process is not the agent. */
export function restoreOptions(): boolean {
  const own = process.env[OWN_OPTIONS];
  if (own === undefined) return false;
  delete process.env[OWN_OPTIONS];
  if (own) process.env.NODE_OPTIONS = own;
  else delete process.env.NODE_OPTIONS;
  return true;
}

/** A preload's share of the agent's stdin and stdout. It reads whole frames, so no text of a model's can pass for one. */
export class HostLink {
  /** Whether a turn of this process has had a budget, or rules that deny reads. */
  holdsSteps = false;
  /** An agent may replace this method, to keep logs out of the protocol. */
  readonly #write = process.stdout.write.bind(process.stdout);
  readonly #held = new Map<Frame['id'], (release: Partial<Release>) => void>();
  readonly #handlers: Handlers;
  #lastId = 0;

  constructor({ methods, onRefusal }: Handlers) {
    this.#handlers = { onRefusal, methods: { ...methods, [FROM_HOST.holdSteps]: () => (this.holdsSteps = true) } };
    takeLines(process.stdin, (line) => this.#take(frameIn<Frame>(line, 'reins') ?? {}));
  }

  send(frame: object): void {
    this.#write(`${JSON.stringify({ jsonrpc: '2.0', ...frame })}\n`);
  }

  /** Asks whether the next model call may go out, if steps are held. */
  async beforeStep(params: object = {}): Promise<Partial<Release>> {
    if (!this.holdsSteps) return { mayGoOn: true };
    const id = `reins:${++this.#lastId}`;
    this.send({ id, method: TO_HOST.beforeStep, params });
    return new Promise((resolve) => this.#held.set(id, resolve));
  }

  #take({ id, method = '', params, result }: Frame): boolean {
    const { methods, onRefusal } = this.#handlers;
    const [serve, release] = [methods[method], this.#held.get(id)];
    if (result?._meta?.reins) onRefusal?.(result._meta.reins);
    if (this.#held.delete(id)) release?.(result ?? {});
    if (serve)
      void Promise.resolve(serve(params)).then((value) => id !== undefined && this.send({ id, result: value ?? null }));
    return Boolean(serve ?? release);
  }
}
