import { type AgentHost, type AgentTurn, type Part, ReinsError } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { PathBase } from './actions.js';
import type { ControlChannel } from './channel.js';
import { isExpandable } from './expansion.js';
import { modelRefused, startupFailure } from './failures.js';
import { type Frame, opensRun, parseFrame, StepHook } from './frames.js';
import { Hooks } from './hooks.js';
import { HostTools } from './host-tools.js';
import type { Screen } from './instructions.js';
import type { ClaudeSettings } from './options.js';
import { explainRefusals } from './own-refusals.js';
import { Requests } from './requests.js';
import { SessionTotals } from './session-totals.js';
import type { SkillReads } from './skill-mentions.js';
import { Translator, translateStray } from './translator.js';
import { ClaudeTurn } from './turn.js';

/** What a process needs of its session. */
interface ProcessListener extends Pick<AgentHost, 'emit' | 'callTool' | 'beginTurn' | 'files'> {
  /** Gets the conversation's id at the start of each turn. */
  onNativeId(nativeId: string): void;
  screen: Screen;
  skillReads: SkillReads;
}

/** One Claude Code process. It routes each frame to a turn, to a request of ours, or to the session. */
export class ClaudeProcess {
  /** Whether a command runs in the background. */
  hasBackgroundWork = false;
  /** Why Claude Code gave up before its handshake, if it said so. */
  startupFailure?: ReinsError;
  readonly hooks: Hooks;
  readonly #channel: ControlChannel;
  readonly #settings: ClaudeSettings;
  readonly #listener: ProcessListener;
  readonly #base: PathBase;
  readonly #requests: Requests;
  readonly #hostTools: HostTools;
  #sessionModel?: string;
  #model?: string;
  #prompted?: ClaudeTurn;
  /** The turn that Claude Code began by itself. A prompt that crossed its start waits behind it. */
  #unprompted?: ClaudeTurn;
  #hasRun = false;
  #modelReset?: Promise<void>;

  constructor(channel: ControlChannel, settings: ClaudeSettings, home: string, listener: ProcessListener) {
    this.hooks = new Hooks(channel, settings.background);
    this.#channel = channel;
    this.#settings = settings;
    this.#listener = listener;
    this.#base = { cwd: settings.cwd, home };
    this.#requests = new Requests(channel, settings, this.#base, listener);
    this.#hostTools = new HostTools(channel, settings.tools, (call) =>
      listener.callTool({ ...call, parentToolCallId: this.#requests.parentOf(call.toolCallId) }),
    );
  }

  /** Notes what Claude Code started with. Its own reset of the model goes to the built-in default, which may be another. */
  startedWith(model: string, askRules: readonly string[]): void {
    this.#requests.askRules = askRules;
    this.#sessionModel = model;
    this.#model = model;
  }

  /** Runs a turn with these parts as its prompt. */
  async prompt(turn: AgentTurn, parts: readonly Part[]): Promise<void> {
    await this.#modelReset;
    await this.#useModel(turn.model ?? this.#sessionModel);
    if (turn.beforeStep ?? turn.whyRefused) await this.hooks.holdSteps();
    const totals = turn.beforeStep && new SessionTotals(this.#channel);
    await totals?.begin();
    this.#prompted = this.#follow(turn, totals);
    await this.#prompted.start(parts, this.#settings.providerOptions.expandPrompts && isExpandable(parts));
  }

  /** Gives more text to the turn that the runtime has open. */
  async steer(text: string): Promise<void> {
    const turn = this.#prompted ?? this.#unprompted;
    if (!turn) throw new ReinsError('turn_not_running', 'The turn has ended. Send the text as a new prompt.');
    await turn.steer(text);
  }

  /** Interrupts whatever runs or waits. */
  async cancel(): Promise<void> {
    await Promise.all([this.#prompted?.stop('cancel'), this.#unprompted?.stop('cancel')]);
  }

  /** Takes one frame from Claude Code. */
  receive(raw: JsonObject): void {
    const frame = parseFrame(raw);
    this.#prompted?.track(frame, raw);
    this.#unprompted?.track(frame, raw);
    if (frame?.type === 'system') this.#note(frame);
    if (
      frame?.type === 'control_request' &&
      !this.#prompted?.started &&
      opensRun(StepHook.safeParse(frame.request).data?.input)
    )
      this.#followUnprompted();
    if (this.#unprompted) this.#prompted?.admit();
    const turn = this.#prompted?.running ? this.#prompted : this.#unprompted;
    if (frame?.type === 'result') this.#onResult(frame, raw);
    else if (!frame || !this.#consume(frame, turn)) this.#publish(turn, frame, raw);
    if (this.#prompted?.ended) this.#afterPrompted();
    if (this.#unprompted?.ended) this.#unprompted = undefined;
  }

  /** Fails all that waits for the process, which has ended. Returns the error as it stands for the session. */
  fail(ending: ReinsError): ReinsError {
    const error = (this.#prompted ?? this.#unprompted) ? ending.with({ uncertain: true }) : ending;
    this.#channel.fail(error);
    this.#prompted?.fail(error);
    return error;
  }

  #afterPrompted(): void {
    this.#prompted = undefined;
    // The next turn may have no prompt to set its model. If this fails, the next prompt tries again and reports it.
    if (this.#settings.background) this.#modelReset = this.#useModel(this.#sessionModel).catch(() => {});
  }

  #follow(turn: AgentTurn, totals?: SessionTotals): ClaudeTurn {
    const { tools, providerOptions } = this.#settings;
    return new ClaudeTurn(
      turn,
      this.#channel,
      new Translator(this.#base, tools, providerOptions.partialMessages),
      totals,
    );
  }

  #followUnprompted(): void {
    if (this.#unprompted) return;
    const turn = this.#listener.beginTurn();
    const totals = turn.beforeStep && new SessionTotals(this.#channel);
    // Claude Code reads this before the reply that lets the run go on. It fails only when the process is gone.
    totals?.begin().catch(() => {});
    this.#unprompted = this.#follow(turn, totals);
  }

  #note(frame: Frame<'system'>): void {
    if (frame.subtype === 'task_started') this.#requests.taskStarted(frame.task_id, frame.tool_use_id);
    if (frame.subtype === 'background_tasks_changed') this.hasBackgroundWork = frame.tasks.length > 0;
    if (frame.subtype !== 'init') return;
    this.#listener.onNativeId(frame.session_id);
    if (this.#settings.background && !this.#prompted?.running) this.#followUnprompted();
    for (const { message } of this.#hasRun ? [] : (frame.plugin_errors ?? []))
      this.#listener.emit({ type: 'warning', data: { code: 'plugin_failed', message } });
    this.#hasRun = true;
  }

  /** Handles the frames that are protocol and give no event. */
  #consume(frame: Frame, turn: ClaudeTurn | undefined): boolean {
    if (frame.type === 'control_request')
      return this.#holdStep(frame, turn) || this.#hostTools.serve(frame) || this.#requests.serve(frame, turn);
    if (frame.type === 'control_response') this.#channel.receive(frame.response);
    else if (frame.type === 'control_cancel_request') this.#requests.withdraw(frame.request_id);
    else return frame.type === 'command_lifecycle';
    return true;
  }

  /** A write fails only when the process is gone, and the connection reports that. */
  #holdStep({ request_id: id, request }: Frame<'control_request'>, turn: ClaudeTurn | undefined): boolean {
    const hook = StepHook.safeParse(request).data;
    if (!hook) return false;
    Promise.all([turn?.beforeStep() ?? true, explainRefusals(hook.input, this.#base, turn?.whyRefused)])
      .then(([mayGoOn, output]) => (mayGoOn ? this.#channel.reply(id, output) : undefined))
      .catch(() => {});
    return true;
  }

  #onResult(result: Frame<'result'>, raw: JsonObject): void {
    if (result.startup_failure_reason) this.startupFailure = startupFailure(result);
    const turns = [this.#prompted?.isNamedIn(raw) ? this.#prompted : undefined, this.#unprompted];
    const turn = turns.find(Boolean);
    if (turn) this.#requests.endTurn();
    this.#publish(turn, result, raw);
    for (const answered of turns) answered?.endRun(result, raw);
  }

  #publish(turn: ClaudeTurn | undefined, frame: Frame | undefined, raw: JsonObject): void {
    if (turn) turn.publish(frame, raw);
    else for (const event of translateStray(frame, raw)) this.#listener.emit(event);
  }

  /** A turn's own model is not reset as a part of that turn, so that ending it cannot fail. */
  async #useModel(model: string | undefined): Promise<void> {
    if (model === this.#model) return;
    const reply = await this.#channel.exchange({ subtype: 'set_model', model });
    if (reply.subtype !== 'success') throw modelRefused(model, reply.error ?? 'no reason given');
    this.#model = model;
  }
}
