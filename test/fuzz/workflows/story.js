import { createRuntime } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { SimulatedClock, scriptedAgent } from 'agent-reins/testing';
import { toPromise } from 'xstate';
import { hung } from '../../support/puppet.js';
import { backend } from '../../support/stores.js';
import { richMachine } from './machine.js';

const taskIn = (text) => /<[\w-]+>/.exec(text)?.[0];

let stories = 0;

/** One workflow, the hosts that have run it, and an outsider who sends it events and answers its requests. */
export class Story {
  id = `story-${++stories}-`;
  faults = { writes: 'work', commits: 'work', unwritten: new Map(), unconfirmed: new Set() };
  hosts = [];
  calls = [];
  /** What the hosts' agents were given, and the tasks that were known to be complete by then. */
  prompts = [];
  payments = new Set();
  notes = 0;
  /** The output or the error that the workflow has ended with for good. */
  end;
  #completed = new Set();
  #held = [];
  #sending = Promise.resolve();

  constructor({ scheduler, connect, cwd }, limits) {
    Object.assign(this, { scheduler, connect, cwd, limits });
  }

  get living() {
    return this.hosts.filter(({ isDead }) => !isDead);
  }

  /** A host that begins at the outsider's time of day. */
  async boot() {
    const host = { clock: new SimulatedClock(), launches: [] };
    host.clock.suspend(this.outsider?.clock.now() ?? 0);
    const agent = scriptedAgent((prompt) => this.#turnFor(host, prompt));
    const open = (settings, launch) => host.launches.push(launch) && agent.open(settings, launch);
    const { store, cut } = await this.connect(this.faults);
    const options = { store, adapters: [{ ...agent, open }], clock: host.clock, limits: this.limits };
    Object.assign(host, { cut, runtime: await createRuntime({ ...options, sealKey: 'a'.repeat(64) }) });
    host.runtime.observe().subscribe(({ type, data }) => type === 'turn.completed' && this.#completed.add(data.text));
    this.hosts.push(host);
    return host;
  }

  /** Makes a call, which must settle unless its host dies, and may fail only with one of `codes`. */
  call(host, name, make, codes = []) {
    const call = { host, name, isPending: true };
    this.calls.push(call);
    return make()
      .catch((error) => {
        if (!codes.includes(error.code) && !host.isDead) call.error = error;
      })
      .finally(() => (call.isPending = false));
  }

  /** Has the current host carry the workflow on, unless it is doing so. */
  start() {
    const { host, id, cwd } = this;
    if (host.isRunning || this.end) return;
    host.isRunning = true;
    const pay = (key) => this.payments.add(key) && this.#later();
    const run = async () => {
      host.actor = await startWorkflow(host.runtime, richMachine(host.runtime, { id, cwd, pay }), { id });
      const output = await toPromise(host.actor).catch((error) => {
        // A lease runs out in real time and is renewed by the story's polls, so a slow story can lose it.
        const mayGoOn = error.code === 'store' || (error.code === 'workflow_owned' && backend.server);
        if (!mayGoOn) this.end ??= error;
      });
      this.end ??= output;
    };
    this.call(host, 'startWorkflow', run, ['workflow_owned', 'runtime_closed', 'store', 'cancelled']).then(() => {
      host.isRunning = false;
    });
  }

  /** The outsider's calls on the workflow go one after another, so that their order is known. */
  tell(name, act) {
    const { outsider, id } = this;
    const make = async () => act(await outsider.runtime.workflow(id));
    this.#sending = this.#sending.then(() => this.call(outsider, name, make, ['not_found', 'workflow_ended']));
  }

  /** Approves the requests that are for a person, from the host that runs the workflow or from outside. */
  answer(from) {
    const codes = ['already_resolved', 'request_expired', 'runtime_closed', 'session_closed'];
    const approveAll = async () => {
      for (const request of await from.runtime.listRequests())
        if (request.sessionId.startsWith(this.id) && /<(ask-plan|confirm)/.test(JSON.stringify(request)))
          await from.runtime.respond(request.id, { type: 'approve' });
    };
    this.call(from, 'respond', approveAll, codes);
  }

  /** Lets agents and payments take their next step. */
  proceed(count = this.#held.length) {
    for (const resolve of this.#held.splice(0, count)) resolve();
  }

  async pass(ms) {
    await this.scheduler.settle();
    for (const host of this.living) {
      const limit = host.clock.monotonic() + ms;
      while (host.clock.tick(limit)) await this.scheduler.settle();
    }
    await this.scheduler.poll();
  }

  #later() {
    return new Promise((resolve) => this.#held.push(resolve));
  }

  #turnFor(host, prompt) {
    if (host.isDead) return hung();
    const task = taskIn(prompt);
    this.prompts.push({ prompt, task, isLate: this.#completed.has(task) });
    const asking = task.includes('ask') ? [{ tool: 'shell', action: { type: 'command', command: task } }] : [];
    return [...asking, { until: this.#later() }, task];
  }
}
