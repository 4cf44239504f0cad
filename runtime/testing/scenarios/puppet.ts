import { randomUUID } from 'node:crypto';
import type { AgentHost, AgentTurn, Ask, Connection, TurnResult } from '../../../adapters/index.js';
import { ReinsError } from '../../index.js';
import type { Gates } from './gates.js';

const QUESTION: Ask = { kind: 'question', questions: [{ id: 'q', text: 'Go on?', multiple: false, freeText: true }] };

/** One launch of an agent. Left alone it completes every turn. With `gates`, each call waits and it does nothing unbidden. */
export class Puppet implements Connection {
  readonly nativeId: string;
  gates?: Gates;
  resumable = true;
  /** The last message of each turn. */
  answer: string;
  readonly #host: AgentHost;
  readonly #cwd: string;
  readonly #withdrawals = new Map<string, () => void>();
  #turn?: AgentTurn;
  #toolRuns = false;

  constructor(host: AgentHost, cwd: string, answer: string) {
    this.nativeId = (!host.fork && host.resume?.nativeId) || randomUUID();
    this.answer = answer;
    this.#host = host;
    this.#cwd = cwd;
    host.identify({ nativeId: this.nativeId });
  }

  async prompt(turn: AgentTurn): Promise<void> {
    this.#turn = turn;
    if (this.gates) await this.gates.wait('admit');
    else this.end('completed');
  }

  async cancel(): Promise<void> {
    await this.gates?.wait('cancel');
  }

  async steer(): Promise<void> {
    await this.gates?.wait('steer');
  }

  async close(): Promise<void> {
    await this.gates?.wait('release');
  }

  beginTurn(): void {
    this.#turn = this.#host.beginTurn();
  }

  /** Shows life: the start of a tool, or output with no tool running. */
  act(activity: 'heard' | 'tool'): void {
    const tool = { toolCallId: 'call', name: 'tool' };
    if (activity === 'tool') this.#turn?.emit({ type: 'tool.started', data: tool });
    else if (this.#toolRuns)
      this.#turn?.emit({ type: 'tool.completed', data: { ...tool, output: '', isError: false } });
    else this.#turn?.emit({ type: 'thinking.delta', data: { messageId: 'thought', text: 'Hm. ' } });
    this.#toolRuns = activity === 'tool';
  }

  /** In every mode, a question goes to a person and a read of the workspace does not. */
  ask(id: string, needsPerson: boolean): void {
    const read: Ask = { kind: 'approval', tool: 'read', action: { type: 'read', paths: [this.#cwd] } };
    const withdraw = (this.#turn as AgentTurn).ask(needsPerson ? QUESTION : read, async ({ type }) => {
      if (type !== 'cancel') await this.gates?.wait(`request.${id}`);
    });
    this.#withdrawals.set(id, withdraw);
  }

  spend(outputTokens: number): void {
    this.#turn?.emit({ type: 'usage', data: { inputTokens: 0, cachedInputTokens: 0, outputTokens } });
  }

  withdraw(id: string): void {
    this.#withdrawals.get(id)?.();
  }

  end(status: TurnResult['status']): void {
    const error = new ReinsError('agent_error', 'The scripted agent reports a failure.');
    this.#turn?.end(status === 'failed' ? { status, error } : { status, text: this.answer });
  }

  crash(): void {
    this.#host.lost(new ReinsError('crashed', 'The scripted agent crashed.', { uncertain: true }));
  }

  /** Gives the journal something to write. */
  remark(): void {
    this.#host.emit({ type: 'provider.event', data: { name: 'remark' } });
  }
}
