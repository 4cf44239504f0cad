import { type AgentEvent, NO_USAGE, totalUsage, type Usage } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { DataOf, Frame } from './frames.js';
import { parseModel } from './options.js';
import { type Attribution, type Toolbox, ToolCalls } from './tool-calls.js';

/** Events that keep opencode's own screens current, or that repeat what another event says. */
const CHATTER = [
  /^(agent|command|config|integration|model|plugin|project|provider|reference|skill|websearch)\.updated$/,
  /^session\.(created|synthetic|(usage|instructions)\.updated|(model|agent)\.selected|inbox\.cancelled)$/,
  /^session\.(execution\.started|step\.streamed|tool\.input\.ended|compaction\.(started|delta))$/,
  /^mcp\.(tools|prompts|resources)\.changed$/,
];

/** A conversation on a server. */
export interface SessionContext extends Toolbox {
  sessionID: string;
  /** The model of a turn that names none. */
  model: string;
}

/**
 * Turns the frames of one turn into our events. It does no I/O. After a gap in the stream it gets the whole turn
 * again, and gives only what is new.
 */
export class Translator {
  readonly calls: ToolCalls;
  /** The text since the last tool call or steer. opencode goes on in a new message when one is cut short. */
  answer = '';
  /** Why the model's last step ended, in opencode's word. */
  finish?: string;
  /** The conversation itself and its sub-agents, by session id. */
  readonly #sessions: Map<string, Attribution>;
  /** The blocks whose deltas have all arrived so far. */
  readonly #streaming = new Set<string>();
  readonly #thoughtLengths = new Map<string, number>();
  readonly #done = new Set<string>();
  #usage: Usage = { ...NO_USAGE, costUsd: 0 };
  #model?: string;
  /** The model of the latest step, by session. */
  readonly #stepModels = new Map<string, string>();

  /** `model` is the one that was asked for, if any. */
  constructor(context: SessionContext, model: string | undefined) {
    this.calls = new ToolCalls(context);
    this.#sessions = new Map([[context.sessionID, {}]]);
    this.#model = model && plainName(parseModel(model));
  }

  /** The mark of a session's work, if that is a sub-agent. */
  attributionOf(sessionID: string): Attribution | undefined {
    return this.#sessions.get(sessionID);
  }

  /** The model has been given a prompt or a steer, so its answer is still to come. */
  noteInput(): void {
    this.answer = '';
    this.finish = undefined;
  }

  /** Frames were lost. The rest of each open block is held back until it is whole, so that no text has a hole. */
  noteGap(): void {
    this.#streaming.clear();
  }

  /** The events of a frame. The first carries the frame as `raw`, and what we do not know is a `provider.event`. */
  translate(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
    const parent = frame && 'sessionID' in frame.data && this.#sessions.get(frame.data.sessionID);
    if (!frame || !parent) return translateStray(frame, raw);
    const events = this.#translate(frame, parent);
    if (events[0]) events[0].raw = raw;
    return events;
  }

  #translate({ type, data }: Frame, parent: Attribution): AgentEvent[] {
    const own = parent.parentToolCallId === undefined;
    switch (type) {
      case 'session.step.started':
        if (own && !this.#done.has(data.assistantMessageID)) this.finish = undefined;
        this.#stepModels.set(data.sessionID, plainName(data.model));
        return own ? this.#checkModel(plainName(data.model)) : [];
      case 'session.text.started':
      case 'session.reasoning.started':
        // A delta cannot be attributed, and a sub-agent's finished text follows anyway.
        if (own && !this.#done.has(blockId(type, data))) this.#streaming.add(blockId(type, data));
        return [];
      case 'session.text.delta':
      case 'session.reasoning.delta': {
        const messageId = blockId(type, data);
        if (!this.#streaming.has(messageId)) return [];
        if (type === 'session.reasoning.delta') return this.#think(messageId, data.delta);
        return [{ type: 'message.delta', data: { messageId, text: data.delta } }];
      }
      case 'session.text.ended':
      case 'session.reasoning.ended': {
        const messageId = blockId(type, data);
        this.#streaming.delete(messageId);
        if (data.text === '' || !this.#isNew(messageId)) return [];
        if (type === 'session.reasoning.ended') {
          return own ? this.#think(messageId, data.text.slice(this.#thoughtLengths.get(messageId))) : [];
        }
        if (own) this.answer += data.text;
        return [{ type: 'message.completed', data: { messageId, text: data.text, ...parent } }];
      }
      case 'session.tool.input.started':
        this.calls.name(data, data.name, parent);
        return [];
      case 'session.tool.input.delta':
        return own ? this.calls.write(data, data.delta) : [];
      case 'session.tool.called':
        return this.calls.start(data, data.input);
      case 'session.tool.progress':
        if (data.metadata.sessionID) this.#sessions.set(data.metadata.sessionID, { parentToolCallId: data.id });
        return [];
      case 'session.tool.success':
      case 'session.tool.failed': {
        const failed = type === 'session.tool.failed';
        const output = failed
          ? data.error.message
          : data.content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
        const structuredContent = failed ? undefined : data.metadata?.structuredContent;
        const result = { output, isError: failed, ...(structuredContent !== undefined && { structuredContent }) };
        const events = this.calls.end(data, result);
        if (own && events.length > 0) this.answer = '';
        return events;
      }
      case 'permission.asked':
        this.calls.noteRequest(data);
        return [];
      case 'session.step.ended':
      case 'session.step.failed':
        if (!data.tokens || !this.#isNew(data.assistantMessageID)) return [];
        if (own) this.finish = data.finish;
        return this.#spend(data);
      case 'session.compaction.ended':
        if (!this.#isNew(`${data.sessionID}/${data.text}`)) return [];
        return [
          ...(own ? [{ type: 'compaction', data: { trigger: data.reason } } as const] : []),
          ...this.#spend(data),
        ];
      case 'session.retry.scheduled': {
        // opencode counts the first try too.
        const retry = { attempt: data.attempt - 1, delayMs: Math.max(0, data.at - Date.now()) };
        return [{ type: 'retry', data: { ...retry, reason: data.error.message } }];
      }
      default:
        return [];
    }
  }

  #isNew(key: string): boolean {
    return !this.#done.has(key) && Boolean(this.#done.add(key));
  }

  #checkModel(used: string): AgentEvent[] {
    const expected = this.#model ?? used;
    this.#model = used;
    const message = `opencode changed the model from ${expected} to ${used}.`;
    return used === expected ? [] : [{ type: 'warning', data: { code: 'model_changed', message } }];
  }

  #think(messageId: string, text: string): AgentEvent[] {
    this.#thoughtLengths.set(messageId, (this.#thoughtLengths.get(messageId) ?? 0) + text.length);
    return text === '' ? [] : [{ type: 'thinking.delta', data: { messageId, text } }];
  }

  /** opencode counts cached input and reasoning apart. Its running total leaves sub-agents out. */
  #spend({
    sessionID,
    tokens,
    cost,
  }: Pick<DataOf<'session.step.ended'>, 'sessionID' | 'tokens' | 'cost'>): AgentEvent[] {
    if (!tokens) return [];
    const step = {
      inputTokens: tokens.input + tokens.cache.read + tokens.cache.write,
      outputTokens: tokens.output + tokens.reasoning,
      cachedInputTokens: tokens.cache.read,
      costUsd: cost,
    };
    this.#usage = totalUsage([this.#usage, step]);
    const model = this.#stepModels.get(sessionID);
    return [{ type: 'usage', data: this.#usage, step: { model, cacheWriteTokens: tokens.cache.write } }];
  }
}

/** The events of a frame that belongs to no turn of ours. Such work is shown, but never as a message or a tool. */
export function translateStray(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
  const name = typeof raw.type === 'string' ? raw.type : 'unknown';
  const quiet = frame
    ? /\.(delta|step\.started|asked|created|replied|cancelled|enqueued|delivered|exited|deleted)$/.test(name)
    : CHATTER.some((names) => names.test(name));
  return quiet ? [] : [{ type: 'provider.event', data: { name }, raw }];
}

function plainName({ providerID, id }: DataOf<'session.step.started'>['model']): string {
  return `${providerID}/${id}`;
}

/** Text and reasoning are numbered apart. */
function blockId(type: string, { assistantMessageID, ordinal }: DataOf<'session.text.started'>): string {
  return `${assistantMessageID}/${type.split('.')[1]}/${ordinal}`;
}
