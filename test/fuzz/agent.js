import { ReinsError } from 'agent-reins';
import { crash, puppet, RUN_COMMAND, refusal } from '../support/puppet.js';

/** An agent that keeps the adapter contract in whatever manner a scenario sets, and records all that it is given. */
export class FuzzAgent {
  /** By call. */
  manners = {};
  launches = [];
  /** The text of each prompt and steer. */
  inputs = [];
  asks = [];
  /** The prompts that each has had, by its id. */
  conversations = new Map();
  #works = [];
  #waiting = [];
  #nativeSteer;
  #onAbort;

  constructor(nativeSteer, onAbort) {
    this.#nativeSteer = nativeSteer;
    this.#onAbort = onAbort;
  }

  /** The adapter for one host. Its agents die with that. */
  adapterFor(owner) {
    const capabilities = { fork: 'native', rewind: 'native', ...(this.#nativeSteer && { steer: 'native' }) };
    const { adapter } = puppet({ capabilities });
    return { ...adapter, open: ({ systemPrompt }, host) => this.#open({ owner, host, sessionId: systemPrompt }) };
  }

  /** The turns that it is working on, oldest first. */
  get working() {
    return this.#works.filter(({ launch, isOver }) => !isOver && isOpen(launch));
  }

  report(work, what) {
    const { turn, launch } = work;
    if (what === 'say') turn.emit({ type: 'message.delta', data: { messageId: 'm', text: 'word ' } });
    if (what === 'finish') end(work, { status: 'completed', text: 'done' });
    if (what === 'fail') end(work, { status: 'failed', error: refusal() });
    if (what === 'limit') end(work, limited(launch.owner.clock.now() + 100));
    if (what === 'endlessLimit') end(work, limited());
    if (what === 'crash') launch.host.lost(crash());
    if (what === 'withdraw') this.asks.findLast((ask) => ask.work === work)?.withdraw();
    if (what === 'ask') this.#ask(work);
  }

  /** Resolves when the scenario has the slow catch up. */
  later() {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  catchUp() {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  async #open(launch) {
    const { owner, host, sessionId } = launch;
    launch.hasRival = isOpen(launch) && this.launches.some((other) => other.sessionId === sessionId && isOpen(other));
    this.launches.push(launch);
    host.signal.addEventListener('abort', () => owner.isDead || this.#onAbort());
    const { resume, fork, before = Infinity } = host;
    const nativeId = resume && !fork ? resume.nativeId : `${owner.name}-${this.launches.length}`;
    const known = this.conversations.get(resume?.nativeId) ?? [];
    launch.prompts = fork ? known.slice(0, Number(before)) : known;
    this.conversations.set(nativeId, launch.prompts);
    host.identify({ nativeId });
    await this.#take('open', launch);
    return {
      prompt: (turn) => this.#prompt(launch, turn),
      cancel: () => {
        const { work } = launch;
        return this.#take('cancel', launch, () => work && end(work, { status: 'aborted' }));
      },
      close: () => this.#take('close', launch),
      ...(this.#nativeSteer && { steer: (text) => this.#steer(launch, text) }),
    };
  }

  #prompt(launch, turn) {
    const work = { launch, turn, isOver: true };
    const isSync = this.manners.prompt === 'sync';
    if (!launch.owner.isDead) this.inputs.push(turn.prompt);
    launch.work = work;
    this.#works.push(work);
    return this.#take('prompt', launch, () => {
      work.isOver = false;
      turn.mark(String(launch.prompts.push(turn.prompt) - 1));
      if (isSync) for (const what of ['say', 'ask', 'finish']) this.report(work, what);
    });
  }

  async #steer(launch, text) {
    if (launch.work.isOver) throw refusal();
    this.inputs.push(text);
    await this.#take('steer', launch, () => this.manners.steer === 'sync' && this.report(launch.work, 'finish'));
  }

  #ask(work) {
    const ask = { work, replies: 0 };
    this.asks.push(ask);
    ask.withdraw = work.turn.ask(RUN_COMMAND, () => {
      // A reply that the agent refuses has certainly not reached it, so another may follow.
      if (this.manners.reply !== 'refuse') ask.replies++;
      return this.#take('reply', work.launch, () => this.manners.reply === 'sync' && this.report(work, 'finish'));
    });
  }

  async #take(call, { host }, act = () => {}) {
    const manner = this.manners[call];
    if (manner === 'refuse') throw refusal();
    if (manner === 'crash') {
      host.lost(crash());
      throw crash();
    }
    if (manner !== 'sync') await (manner === 'slow' ? this.later() : undefined);
    act();
  }
}

export const isOpen = ({ owner, host }) => !owner.isDead && !host.signal.aborted;

const limited = (resetsAt) => ({ status: 'failed', error: new ReinsError('usage_limit', 'Reached.', { resetsAt }) });

function end(work, result) {
  if (work.isOver) return;
  work.isOver = true;
  work.turn.end(result);
}
