import { z } from 'zod';
import type { AgentHost, AgentTurn, Connection } from '../../machines/adapter.js';
import type { JsonObject } from '../json-lines.js';
import { type Client, route } from './client.js';
import { dataOf, parseFrame } from './frames.js';
import { OpencodeTurn } from './opencode-turn.js';
import { parseModel } from './options.js';
import { Requests } from './requests.js';
import { pendingFrames } from './stored-frames.js';
import { translateStray } from './translator.js';

const Inbox = dataOf(z.array(z.object({ id: z.string() })));

/** A conversation on a server. */
export interface Place {
  sessionID: string;
  cwd: string;
  /** The model of a turn that names none. */
  model: string;
}

/** One conversation on its own server. It routes each frame to our turn, to a request, or to the session. */
export class OpencodeConnection implements Connection {
  readonly #client: Client;
  readonly #place: Place;
  readonly #host: Pick<AgentHost, 'emit'>;
  readonly #requests: Requests;
  #turn?: OpencodeTurn;
  #model?: string;

  constructor(client: Client, place: Place, host: Pick<AgentHost, 'emit'>) {
    this.#client = client;
    this.#place = place;
    this.#host = host;
    this.#requests = new Requests(client, place.cwd);
  }

  async prompt(turn: AgentTurn): Promise<void> {
    const { sessionID, cwd, model } = this.#place;
    await this.#useModel(turn.model ?? model);
    await this.#emptyInbox();
    this.#turn = new OpencodeTurn(turn, this.#client, sessionID, cwd);
    await this.#turn.start();
  }

  async cancel(): Promise<void> {
    await this.#turn?.cancel();
  }

  /** Takes one frame from the stream. */
  receive(raw: JsonObject): void {
    const frame = parseFrame(raw);
    const result = frame && this.#turn?.track(frame);
    if (result) {
      const ended = this.#turn;
      this.#turn = undefined;
      this.#requests.endTurn();
      ended?.end(result);
      return;
    }
    const turn = this.#turn?.running ? this.#turn : undefined;
    if (turn) turn.publish(frame, raw);
    else for (const event of translateStray(frame, raw)) this.#host.emit(event);
    if (frame) this.#requests.receive(frame, turn);
  }

  /** Makes up for the frames that were sent while no stream was open. */
  async catchUp(): Promise<void> {
    const turn = this.#turn;
    // In this order, the call that a listed request is for is among the stored ones.
    const pending = await pendingFrames(this.#client, this.#place.cwd);
    for (const frame of [...((await turn?.recall()) ?? []), ...pending]) this.receive(frame);
  }

  /** A turn's own model stays set until a prompt wants another, so that ending a turn cannot fail. */
  async #useModel(model: string): Promise<void> {
    if (model === this.#model) return;
    await this.#client.call('POST', route`/session/${this.#place.sessionID}/model`, { model: parseModel(model) });
    this.#model = model;
  }

  /** A prompt that a failure or a crash kept from the model would otherwise run with the next one. */
  async #emptyInbox(): Promise<void> {
    const inbox = route`/session/${this.#place.sessionID}/inbox`;
    for (const { id } of await this.#client.read(Inbox, 'GET', inbox)) {
      await this.#client.call('DELETE', inbox + route`/${id}`);
    }
  }
}
