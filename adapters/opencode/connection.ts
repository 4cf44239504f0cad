import { z } from 'zod';
import {
  type AgentHost,
  type AgentTurn,
  type Connection,
  type ModelInfo,
  ReinsError,
  type ToolCall,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { type Client, route } from './client.js';
import { dataOf, parseFrame } from './frames.js';
import { STEP } from './gate-plugin.js';
import { listModels } from './models.js';
import { keyOf, type OpencodeSettings, parseModel } from './options.js';
import { Requests } from './requests.js';
import type { SavedOutput } from './saved-output.js';
import { pendingFrames, storedFrames } from './stored-frames.js';
import { type SessionContext, translateStray } from './translator.js';
import { OpencodeTurn } from './turn.js';
import { TurnRouter } from './turn-router.js';

const Inbox = dataOf(z.array(z.object({ id: z.string(), type: z.string() })));
const Shells = dataOf(z.array(z.object({ id: z.string(), status: z.string() })));

/** One conversation on its own server. It routes each frame to a turn, to a request, or to the session. */
export class OpencodeConnection implements Connection {
  readonly #client: Client;
  readonly #context: SessionContext;
  readonly #settings: OpencodeSettings;
  readonly #host: AgentHost;
  readonly #requests: Requests;
  readonly #output: SavedOutput;
  #holdsSteps = false;
  readonly #turns: TurnRouter;
  /** The commands that run now. */
  #shells = new Set<string>();
  /** The server's time of the latest frame. */
  #heardAt?: number;

  constructor(
    client: Client,
    context: SessionContext,
    output: SavedOutput,
    settings: OpencodeSettings,
    host: AgentHost,
  ) {
    this.#client = client;
    this.#context = context;
    this.#output = output;
    this.#settings = settings;
    this.#host = host;
    this.#requests = new Requests(client, host.files, settings, (error) => host.lost(error));
    this.#turns = new TurnRouter(context.sessionID, {
      begin: settings.background ? (at) => new OpencodeTurn(host.beginTurn(), client, context, at) : undefined,
      ending: () => this.#requests.endTurn(),
    });
  }

  async prompt(turn: AgentTurn): Promise<void> {
    const { sessionID, model } = this.#context;
    // Set each time, as the last turn or a plugin may have left another.
    await this.#client.call('POST', route`/session/${sessionID}/model`, { model: parseModel(turn.model ?? model) });
    await this.#emptyInbox();
    await this.#holdSteps(turn.beforeStep !== undefined);
    const own = new OpencodeTurn(turn, this.#client, this.#context);
    this.#turns.waiting = own;
    await own.start(this.#turns.running !== undefined).catch((error: unknown) => {
      this.#turns.waiting = undefined;
      throw error;
    });
  }

  async cancel(): Promise<void> {
    await this.#current?.cancel();
  }

  async steer(text: string): Promise<void> {
    if (this.#current) return this.#current.steer(text);
    throw new ReinsError('turn_not_running', 'The turn ended before opencode took the steer. Send it as a new prompt.');
  }

  resolveModel(name = this.#context.model): string {
    return name;
  }

  async models(): Promise<ModelInfo[]> {
    // Nobody will prompt this conversation, and it would stay in the user's list.
    await this.#client.call('DELETE', route`/session/${this.#context.sessionID}`);
    return listModels(this.#client, this.#context.cwd, keyOf(this.#settings)?.provider);
  }

  isSavedOutput(path: string): Promise<boolean> {
    return this.#output.has(path);
  }

  hasBackgroundWork(): boolean {
    return this.#settings.background && this.#shells.size > 0;
  }

  /** The ids of the call that a host tool is run for. */
  claim({ name, input }: ToolCall): Partial<ToolCall> | undefined {
    return this.#turns.running?.calls.claim(name, input);
  }

  /** Takes one frame from the stream. */
  receive(raw: JsonObject): void {
    const frame = parseFrame(raw);
    if (frame) this.#output.follow(frame);
    if (frame?.created) this.#heardAt = frame.created;
    if (frame?.type === 'shell.created') this.#shells.add(frame.data.info.id);
    if (frame?.type === 'shell.exited' || frame?.type === 'shell.deleted') this.#shells.delete(frame.data.id);
    if (frame && this.#turns.follow(frame)) return;
    const { running } = this.#turns;
    if (running) running.publish(frame, raw);
    else for (const event of translateStray(frame, raw)) this.#host.emit(event);
    if (frame) this.#requests.receive(frame, running);
  }

  /** Makes up for the frames that were sent while no stream was open. */
  async catchUp(): Promise<void> {
    const { sessionID, cwd } = this.#context;
    const { background } = this.#settings;
    // In this order, the call that a listed request is for is among the stored ones.
    const pending = await pendingFrames(this.#client, cwd);
    const turn = this.#turns.running ?? this.#turns.waiting;
    const since = (await turn?.rewind()) ?? (background ? this.#heardAt : undefined);
    const stored = since === undefined ? [] : await storedFrames(this.#client, sessionID, since);
    if (background) {
      const shells = await this.#client.read(Shells, 'GET', route`/shell?location[directory]=${cwd}`);
      this.#shells = new Set(shells.flatMap(({ id, status }) => (status === 'running' ? id : [])));
    }
    for (const frame of [...stored, ...pending]) this.receive(frame);
  }

  /** The turn that the caller sees. */
  get #current(): OpencodeTurn | undefined {
    return this.#turns.waiting ?? this.#turns.running;
  }

  async #holdSteps(on: boolean): Promise<void> {
    if (on === this.#holdsSteps) return;
    await this.#client.call('POST', route`/rpc/${STEP}/hold?location[directory]=${this.#context.cwd}`, {
      input: { on },
    });
    this.#holdsSteps = on;
  }

  /** A prompt that a crash kept from the model would otherwise run with the next one. opencode's own notices stay. */
  async #emptyInbox(): Promise<void> {
    const inbox = route`/session/${this.#context.sessionID}/inbox`;
    for (const { id, type } of await this.#client.read(Inbox, 'GET', inbox)) {
      if (type !== 'synthetic') await this.#client.call('DELETE', inbox + route`/${id}`);
    }
  }
}
