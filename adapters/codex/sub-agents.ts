import type { AgentEvent } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { JsonRpc } from '../shared/json-rpc.js';
import { ignoreRefusal } from './failures.js';
import type { Address, Notice } from './frames.js';
import type { ToolNamer } from './mcp-servers.js';
import { Translator } from './translator.js';

/** The events that can say whose they are. */
const ATTRIBUTED = /^(message\.completed|tool\.(started|progress|completed)|file\.changed)$/;

/** The others that would be taken for the parent's own. */
const UNATTRIBUTABLE = /^(message\.(delta|discarded)|thinking\.delta|compaction)$/;

/** A sub-agent's thread during one of our turns. */
interface Child {
  translator: Translator;
  runs: Set<string>;
  running?: string;
}

/** The sub-agents of one turn, at any depth. Each is another thread on the same connection. */
export class SubAgents {
  readonly #rpc: JsonRpc;
  readonly #nameTool: ToolNamer;
  readonly #children = new Map<string, Child>();
  /** By thread, the call that first gave it work in this turn. */
  readonly #callers = new Map<string, string>();

  constructor(rpc: JsonRpc, nameTool: ToolNamer) {
    this.#rpc = rpc;
    this.#nameTool = nameTool;
  }

  get busy(): boolean {
    return [...this.#children.values()].some(({ running }) => running);
  }

  get threadIds(): string[] {
    return [...this.#children.keys()];
  }

  /** Takes a run that has started on another thread. */
  adopt(threadId: string, runId: string): void {
    const child = this.#children.get(threadId) ?? { translator: new Translator(this.#nameTool), runs: new Set() };
    this.#children.set(threadId, { ...child, runs: child.runs.add(runId), running: runId });
  }

  /** Whether a frame concerns one of them. */
  has({ threadId = '', turnId }: Address): boolean {
    const child = this.#children.get(threadId);
    return child !== undefined && (turnId === undefined || child.runs.has(turnId));
  }

  translatorOf(threadId = ''): Translator | undefined {
    return this.#children.get(threadId)?.translator;
  }

  /** The `parentToolCallId` of a thread's work, if it is a sub-agent's. */
  attribution(threadId = ''): { parentToolCallId?: string } {
    return this.#children.has(threadId) ? { parentToolCallId: this.#callers.get(threadId) ?? threadId } : {};
  }

  /** Notes which call gives work to which thread, from any thread's notification. */
  link(notice: Notice | undefined): void {
    if (notice?.method !== 'item/started' && notice?.method !== 'item/completed') return;
    const { item } = notice.params;
    const link = (threadId: string): unknown => this.#callers.has(threadId) || this.#callers.set(threadId, item.id);
    if (item.type === 'subAgentActivity' && /^(started|interacted)$/.test(item.kind)) link(item.agentThreadId);
    if (item.type === 'collabAgentToolCall' && /^(spawnAgent|sendInput)$/.test(item.tool))
      item.receiverThreadIds.forEach(link);
  }

  /** The events of a notification that concerns one of them. */
  translate(notice: Notice | undefined, { threadId = '', turnId }: Address, raw: JsonObject): AgentEvent[] {
    const child = this.#children.get(threadId) as Child;
    const events = this.#attribute(threadId, child.translator.translate(notice, raw));
    if (notice?.method !== 'turn/completed') return events;
    if (turnId === child.running) child.running = undefined;
    const { error } = notice.params.turn;
    if (!error) return events;
    return [{ type: 'warning', data: { code: 'agent_warning', message: `A sub-agent failed: ${error.message}` }, raw }];
  }

  /** Interrupting the parent leaves them running. */
  async interrupt(): Promise<void> {
    const interrupts = [...this.#children].map(
      ([threadId, { running: turnId }]) =>
        turnId && this.#rpc.request('turn/interrupt', { threadId, turnId }).catch(ignoreRefusal),
    );
    await Promise.all(interrupts);
  }

  /** Completes the tool calls that the turn's end has cut off. */
  abandonTools(): AgentEvent[] {
    return [...this.#children].flatMap(([id, { translator }]) => this.#attribute(id, translator.abandonTools()));
  }

  #attribute(threadId: string, events: AgentEvent[]): AgentEvent[] {
    const attributed = (event: AgentEvent): AgentEvent =>
      ({ ...event, data: { ...event.data, ...this.attribution(threadId) } }) as AgentEvent;
    return events
      .filter(({ type }) => !UNATTRIBUTABLE.test(type))
      .map((event) => (ATTRIBUTED.test(event.type) ? attributed(event) : event));
  }
}
