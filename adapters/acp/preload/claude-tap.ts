import type { Readable, Writable } from 'node:stream';
import type { HostLink } from './host-link.js';
import { frameIn, takeLines } from './lines.js';
import { type RefusalMeta, TO_HOST } from './names.js';

/** As much of a frame of Claude Code's protocol as is read here. */
interface Frame {
  type?: string;
  subtype?: string;
  uuid?: string;
  event?: { type?: string };
  request_id?: string;
  request?: { subtype?: string; callback_id?: string; input?: unknown; hooks?: Record<string, object[]> };
  response?: {
    subtype?: string;
    request_id?: string;
    response?: { behavior?: string; toolUseID?: string; message?: string };
  };
}

const HOOK = 'reins:step';

/** An older adapter asks for this although the conversation has one. That would be a model call which no turn counts. */
const TITLE = 'generate_session_title';

/** Where model calls are held. The second is for a run that Claude Code begins by itself. */
const HELD_AT = ['PostToolBatch', ...(process.env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS ? [] : ['UserPromptSubmit'])];

/** The frames that tell a step's tokens, or that there are steps whose tokens no frame tells. */
const COUNTED = ['message_start', 'message_delta', 'assistant', 'task_started', 'compact_boundary'];

/** Stands between the adapter and one Claude Code. It adds a hook between model calls, and the reasons for refusals. */
export class ClaudeTap {
  readonly #host: HostLink;
  readonly #fields: object;
  readonly #write: (frame: object) => void;
  readonly #reasons = new Map<string | undefined, string>();
  readonly #readings = new Map<string | undefined, (reply: Frame['response']) => void>();
  /** Those since the last hook. The adapter passes them on too, but the hook may overtake them. */
  #counted: Frame[] = [];
  #lastId = 0;

  /** `fields` are added to the `initialize` request. */
  constructor(input: Writable, output: Readable, host: HostLink, fields: object) {
    const write = input.write.bind(input) as (...args: unknown[]) => boolean;
    this.#host = host;
    this.#fields = fields;
    this.#write = (frame) => input.writable && write(`${JSON.stringify(frame)}\n`);
    input.write = (line: string, ...rest: unknown[]) => write(this.#amend(line), ...rest);
    takeLines(output, (line) => this.#take(line));
  }

  explain({ toolCallId, reason }: RefusalMeta['reins']): void {
    this.#reasons.set(toolCallId, reason);
  }

  /** Claude Code's own totals. */
  async usage(): Promise<unknown> {
    return (await this.#request({ subtype: 'get_usage', skip_behaviors: true }))?.response;
  }

  async applySettings(settings: unknown): Promise<boolean> {
    return (await this.#request({ subtype: 'apply_flag_settings', settings }))?.subtype === 'success';
  }

  #request(request: object): Promise<Frame['response']> {
    const id = `reins:${++this.#lastId}`;
    this.#write({ type: 'control_request', request_id: id, request });
    return new Promise((resolve) => this.#readings.set(id, resolve));
  }

  #amend(line: string): string {
    const frame = frameIn<Frame>(line, '"initialize"', '"deny"', '"type":"user"', TITLE);
    if (frame?.type === 'user') this.#host.send({ method: TO_HOST.prompted, params: { mark: frame.uuid } });
    const { request, response: { response: decision } = {} } = frame ?? {};
    const reason = decision?.behavior === 'deny' && this.#reasons.get(decision.toolUseID);
    if (reason) {
      this.#reasons.delete(decision.toolUseID);
      decision.message = reason;
    } else if (request?.subtype === 'initialize') {
      Object.assign(request, this.#fields);
      const ours = { hookCallbackIds: [HOOK], timeout: 2_000_000 };
      for (const name of HELD_AT)
        request.hooks = { ...request.hooks, [name]: [...(request.hooks?.[name] ?? []), ours] };
    } else if (request?.subtype === TITLE) request.subtype = 'no_title';
    else return line;
    return `${JSON.stringify(frame)}\n`;
  }

  #take(line: Buffer): boolean {
    const frame = frameIn<Frame>(line, '"reins:', ...(this.#host.holdsSteps ? [...COUNTED, '"result"'] : [])) ?? {};
    const { type, subtype, event, request, response } = frame;
    if (type === 'result') this.#counted = [];
    else if (COUNTED.includes(event?.type ?? subtype ?? type ?? '')) this.#counted.push(frame);
    if (request?.callback_id === HOOK) {
      void this.#hold(frame);
      return true;
    }
    this.#readings.get(response?.request_id)?.(response);
    return this.#readings.delete(response?.request_id);
  }

  /** A hook that is left waiting ends with the interrupt. */
  async #hold({ request_id, request }: Frame): Promise<void> {
    const { mayGoOn, output = {} } = await this.#host.beforeStep({
      frames: this.#counted.splice(0),
      input: request?.input,
    });
    if (mayGoOn)
      this.#write({ type: 'control_response', response: { subtype: 'success', request_id, response: output } });
  }
}
