import {
  type Action,
  type AgentHost,
  type AgentTurn,
  type Billing,
  type Connection,
  type ModelInfo,
  ReinsError,
} from '../../machines/contract/index.js';
import type { AnswerSchema } from '../shared/answer-schema.js';
import type { JsonObject } from '../shared/json-lines.js';
import { describeAction } from './actions.js';
import { billingOf, canPay, checkProvider, checkRoute } from './billing-guard.js';
import type { Bridge } from './bridge.js';
import type { RpcChannel } from './channel.js';
import { HOST_PREFIX, type Preparation, type Selection } from './extension/messages.js';
import { modelRefused } from './failures.js';
import { Catalogue, type Frame, parseFrame } from './frames.js';
import { formatModel, type ModelName, parseModel } from './model-name.js';
import type { PiSettings } from './options.js';
import type { PathBase } from './paths.js';
import { approvalOf, dismiss, isDialog, questionOf } from './requests.js';
import type { ToolNames } from './tool-calls.js';
import { translateStray, warning } from './translator.js';
import { PiTurn } from './turn.js';

type Host = Pick<AgentHost, 'emit' | 'callTool' | 'files'>;

/** One Pi process. It routes each frame to a command of ours, to the turn, or to the session. */
export class PiConnection implements Connection {
  readonly #channel: RpcChannel;
  readonly #settings: PiSettings;
  readonly #base: PathBase;
  readonly #host: Host;
  readonly #bridge: Bridge;
  readonly #names: ToolNames;
  #answers!: AnswerSchema;
  #session!: Selection;
  #turn?: PiTurn;
  #starting: Action = { type: 'tool' };
  /** The frames that wait while the files are asked which path a starting call means. */
  #held?: JsonObject[];

  constructor(channel: RpcChannel, bridge: Bridge, settings: PiSettings, base: PathBase, host: Host) {
    this.#channel = channel;
    this.#settings = settings;
    this.#base = base;
    this.#host = host;
    this.#bridge = bridge;
    this.#names = {
      nameOf: (tool) => settings.tools.find(({ name }) => HOST_PREFIX + name === tool)?.name ?? tool,
      startingAction: () => this.#starting,
    };
  }

  get resumable(): boolean {
    return !this.#settings.providerOptions.ephemeral;
  }

  /** Fixes what the session's turns run on, and checks who would pay. It comes before any prompt. */
  async startOn(selection: Selection, answers: AnswerSchema): Promise<Billing> {
    this.#answers = answers;
    this.#session = selection;
    return (await this.#prepare(undefined, { hostTools: this.#settings.tools })).billing;
  }

  async prompt(turn: AgentTurn): Promise<void> {
    const usesAnswerTool = turn.output !== undefined && this.#answers.admits(turn.output.schema);
    // The tool stays on offer in turns that do not use it.
    const answerSchema = usesAnswerTool ? turn.output?.schema : this.#answers.current;
    const { model, takesImages, leafId } = await this.#prepare(turn.model, {
      answerSchema,
      usesAnswerTool,
      holdsSteps: turn.beforeStep !== undefined,
    });
    // Pi would leave the images out and go on.
    if (!takesImages && turn.parts.some(({ type }) => type === 'image')) {
      const cause = `By Pi's catalogue, "${formatModel(model)}" takes no images`;
      throw new ReinsError(
        'unsupported',
        `${cause}. Choose another model, or add "image" to its input in models.json.`,
      );
    }
    this.#answers.use(answerSchema);
    if (leafId) turn.mark?.(leafId);
    this.#turn = new PiTurn(turn, this.#channel, model, this.#names, usesAnswerTool);
    await this.#turn.start();
  }

  async steer(text: string): Promise<void> {
    await this.#turn?.steer(text);
  }

  /** Those that Pi has a credential for, and that this session's settings would let a turn use. */
  async models(): Promise<ModelInfo[]> {
    const { auth, providerOptions } = this.#settings;
    const { models } = Catalogue.parse(await this.#channel.request({ type: 'get_available_models' }));
    const current = formatModel(this.#session);
    return models
      .filter(({ provider }) => canPay(auth, provider, this.#session.provider))
      .filter(({ provider }) => provider === (providerOptions.provider ?? provider))
      .map((model) => ({ id: formatModel(model), label: model.name, isDefault: formatModel(model) === current }));
  }

  resolveModel(name: string | undefined): string {
    const { provider = this.#session.provider, id } =
      name === undefined ? this.#session : parseModel(name, this.#settings.providerOptions.provider);
    return formatModel({ provider, id });
  }

  async cancel(): Promise<void> {
    await this.#turn?.stop();
  }

  /** Takes one frame from Pi. */
  receive(raw: JsonObject): void {
    if (this.#held) {
      this.#held.push(raw);
      return;
    }
    const frame = parseFrame(raw);
    if (frame?.type === 'tool_execution_start') this.#startCall(frame, raw);
    else this.#route(frame, raw);
  }

  #startCall(frame: Frame<'tool_execution_start'>, raw: JsonObject): void {
    const start = (action: Action): void => {
      const held = this.#held ?? [];
      this.#held = undefined;
      this.#starting = action;
      this.#route(frame, raw);
      for (const next of held) this.receive(next);
    };
    const action = describeAction(this.#host.files, frame.toolName, frame.args, this.#base);
    if (action instanceof Promise) {
      this.#held = [];
      void action.then(start);
    } else start(action);
  }

  #route(frame: Frame | undefined, raw: JsonObject): void {
    if (frame?.type === 'response' && this.#channel.receive(frame)) return;
    if (frame?.type === 'extension_ui_request' && this.#bridge.receive(frame)) return;
    if (frame?.type === 'extension_ui_request' && isDialog(frame)) this.#serve(frame, raw);
    else if (!this.#turn?.publish(frame, raw)) for (const event of translateStray(frame, raw)) this.#host.emit(event);
  }

  #serve(frame: Frame<'extension_ui_request'>, raw: JsonObject): void {
    if (this.#bridge.holdsStep(frame)) {
      void Promise.resolve(this.#turn?.beforeStep() ?? true).then(
        (mayGoOn) => mayGoOn && dismiss(this.#channel, frame.id),
      );
      return;
    }
    if (this.#bridge.callsHost(frame)) {
      if (!this.#turn?.callHost(frame, this.#host)) dismiss(this.#channel, frame.id);
      return;
    }
    const asked = this.#turn?.ask(frame, (calls) =>
      this.#bridge.holdsCall(frame)
        ? approvalOf(frame, this.#host.files, this.#base, this.#settings, calls)
        : questionOf(frame),
    );
    if (asked) return;
    dismiss(this.#channel, frame.id);
    const why = this.#turn?.isOver === false ? 'Reins does not know its kind' : 'no turn was running';
    this.#host.emit({ ...warning('dialog_dismissed', `An extension's dialog was dismissed, as ${why}.`), raw });
  }

  /** Runs before every turn: the last one may have had its own model, and Pi rereads a login that has changed. */
  async #prepare(
    model: string | undefined,
    tools: Pick<Preparation, 'hostTools' | 'answerSchema' | 'usesAnswerTool' | 'holdsSteps'>,
  ): Promise<{ model: ModelName; takesImages: boolean; leafId?: string | null; billing: Billing }> {
    const { auth, providerOptions } = this.#settings;
    const session = this.#session;
    const { provider = session.provider, id } =
      model === undefined ? session : parseModel(model, providerOptions.provider);
    checkProvider(auth, provider, session.provider);
    const apiKey = typeof auth === 'object' && 'apiKey' in auth ? auth.apiKey : undefined;
    const report = await this.#bridge.prepare({
      ...session,
      ...tools,
      provider,
      id,
      apiKey,
      pinned: auth !== 'inherit',
    });
    if ('refused' in report) throw modelRefused({ provider, id }, report);
    checkRoute(auth, provider, report.route);
    return { model: { provider, id }, ...report, billing: billingOf(provider, report.route) };
  }
}
