import {
  type ApprovalAsk,
  type Ask,
  type Files,
  messageOf,
  type ReinsError,
  type Reply,
} from '../../machines/contract/index.js';
import { type Client, route, unlessMissing } from './client.js';
import {
  approvalOf,
  encodeAnswers,
  isWaived,
  needsPerson,
  questionOf,
  strayInstructions,
} from './describe-requests.js';
import type { Form, Frame, Permission } from './frames.js';
import { STEP } from './gate-plugin.js';
import type { OpencodeSettings } from './options.js';
import type { ToolCall } from './tool-calls.js';
import type { OpencodeTurn } from './turn.js';

type Decision = Exclude<Reply, { type: 'cancel' }>;
type Send = (decision: Decision, byRule?: boolean) => Promise<unknown>;

const UNSERVED: Decision = { type: 'deny', reason: 'Nobody is there to answer this.' };

/** Gives each of opencode's requests exactly one reply, under the session that asked, which may be a sub-agent's. */
export class Requests {
  readonly #client: Client;
  readonly #files: Files;
  readonly #cwd: string;
  readonly #settings: OpencodeSettings;
  readonly #lost: (error: ReinsError) => void;
  readonly #pending = new Map<string, { send: Send; withdraw(): void }>();
  /** After a gap in the stream, a request may be both listed and announced. */
  readonly #seen = new Set<string>();

  /** `lost` hears of a reply that could not be sent, where the runtime does not wait for it. */
  constructor(client: Client, files: Files, settings: OpencodeSettings, lost: (error: ReinsError) => void) {
    this.#lost = lost;
    this.#client = client;
    this.#files = files;
    this.#cwd = settings.cwd;
    this.#settings = settings;
  }

  /** Takes the frames that open and close requests. `turn` is the one that runs, if any. */
  receive({ type, data }: Frame, turn: OpencodeTurn | undefined): void {
    if (type === 'permission.asked' && this.#isNew(data.id)) this.#approve(data, turn);
    else if (type === 'form.created' && this.#isNew(data.form.id)) {
      this.#serve(data.form, turn, questionOf(data.form), (reply) => this.#answer(data.form, reply));
    } else if (type === 'permission.replied') this.#withdraw(data.requestID);
    else if (type === 'form.cancelled' || type === 'form.replied') this.#withdraw(data.id);
  }

  /** Refuses what is still open when a turn ends. The gate asks nothing more until it has its answer. */
  endTurn(): void {
    for (const { send } of this.#pending.values()) refuse(send);
    this.#pending.clear();
    this.#seen.clear();
  }

  #approve(permission: Permission, turn: OpencodeTurn | undefined): void {
    // The gate may still ask for a call that was interrupted.
    const call = turn?.calls.askedBy(permission);
    const send: Send = (reply) => this.#decide(permission, reply);
    if (turn && permission.action === STEP) {
      this.#pending.set(permission.id, { send, withdraw() {} });
      const release = (mayGoOn: boolean): unknown => mayGoOn && this.#settle(permission.id, { type: 'approve' });
      turn.beforeStep().then(release).catch(this.#lost);
      return;
    }
    if (!turn || !call) {
      refuse(send);
      return;
    }
    // It may be withdrawn, or its turn may end, while its files are read.
    this.#pending.set(permission.id, { send, withdraw() {} });
    this.#judge(permission, call, turn).catch(this.#lost);
  }

  async #judge(permission: Permission, call: ToolCall, turn: OpencodeTurn): Promise<void> {
    const { id } = permission;
    let ask: ApprovalAsk;
    let waived: boolean;
    let isAsked: boolean;
    let stray: string | undefined;
    try {
      ask = await approvalOf(this.#files, permission, call, this.#settings);
      waived = await isWaived(this.#files, permission, ask, call, this.#cwd);
      isAsked = await needsPerson(this.#files, ask, turn.permissions, this.#cwd);
      // In any other mode the request names the file, and a person decides.
      if (permission.action === 'read' && turn.permissions === 'allow-all' && !this.#settings.trustWorkspace)
        [stray] = await strayInstructions(this.#files, permission.resources, this.#settings);
    } catch (error) {
      return this.#settle(id, {
        type: 'deny',
        reason: `The host could not tell what this would do: ${messageOf(error)}`,
      });
    }
    if (!this.#pending.has(id)) return;
    if (stray) {
      const reason = `This would also load ${stray}, which leads out of the repository or to a closed file.`;
      return this.#settle(id, { type: 'deny', reason });
    }
    if (waived) {
      call.expected ??= permission.metadata?.input ?? {};
      return this.#settle(id, { type: 'approve' });
    }
    this.#serve(permission, turn, ask, (reply, byRule) => {
      if (reply.type === 'approve') {
        call.approvedPaths = ask.action.paths;
        call.wasAsked ||= isAsked && !byRule;
      }
      return this.#decide(permission, reply);
    });
  }

  #isNew(id: string): boolean {
    return !this.#seen.has(id) && Boolean(this.#seen.add(id));
  }

  #serve({ id, sessionID }: Form | Permission, turn: OpencodeTurn | undefined, ask: Ask | undefined, send: Send): void {
    if (!turn || !ask) {
      refuse(send);
      return;
    }
    // The turn may reply before `ask` returns.
    this.#pending.set(id, { send, withdraw: () => withdraw() });
    const withdraw = turn.ask(sessionID, ask, (reply, byRule) => this.#settle(id, reply, byRule));
  }

  async #settle(id: string, reply: Reply, byRule?: boolean): Promise<void> {
    const pending = this.#pending.get(id);
    // An interrupt follows a cancel. A refusal that came before it would let the model go on.
    if (!pending || reply.type === 'cancel') return;
    this.#pending.delete(id);
    try {
      await pending.send(reply, byRule).catch(unlessMissing);
    } catch (error) {
      this.#pending.set(id, pending);
      throw error;
    }
  }

  #withdraw(id: string): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    pending?.withdraw();
  }

  /** Never `always`, which opencode would save for the whole project. */
  #decide({ sessionID, id }: Permission, reply: Decision): Promise<unknown> {
    const body = reply.type === 'approve' ? { decision: 'once' } : { decision: 'reject', message: reasonOf(reply) };
    return this.#client.call('POST', route`/session/${sessionID}/permission/${id}/reply`, body);
  }

  #answer(form: Form, reply: Decision): Promise<unknown> {
    const path = route`/session/${form.sessionID}/form/${form.id}`;
    if (reply.type === 'answer') {
      return this.#client.call('POST', `${path}/reply`, { answer: encodeAnswers(form, reply.answers) });
    }
    // An MCP server's form is the folder's, and no session's.
    return this.#client.call('DELETE', path + route`?message=${reasonOf(reply)}&location[directory]=${this.#cwd}`);
  }
}

/** A refusal without a reason would end the turn. */
function reasonOf(reply: Decision): string {
  return (reply.type === 'deny' && reply.reason) || 'The user did not allow this.';
}

/** This fails only if the request or the server is gone, and the connection reports the latter. */
function refuse(send: Send): void {
  send(UNSERVED).catch(() => {});
}
