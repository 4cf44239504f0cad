import { createRuntime, isTerminal } from 'agent-reins';
import { SimulatedClock } from 'agent-reins/testing';
import { collect } from '../support/puppet.js';
import { FuzzAgent, isOpen } from './agent.js';

/** Short enough for a scenario's `pass` to reach them. */
const DEADLINES = ['startup', 'finalization', 'turnStart', 'command', 'cancel', 'close', 'store'];
const TIMEOUTS = { ...Object.fromEntries(DEADLINES.map((name) => [name, 2000])), turn: 5000, limitWait: 4000 };

let worlds = 0;

/** The hosts and the agent of one scenario, and a record of all that its callers were given. */
export class World {
  /** Scenarios share a store, so their ids differ by this. */
  name = `w${++worlds}`;
  faults = { writes: 'work', unwritten: new Map(), unconfirmed: new Set() };
  /** Every host that there has been, and the two that take new calls. */
  hosts = [];
  current = [];
  calls = [];
  sessions = [];
  /** Sessions and views. */
  readers = [];
  turns = [];
  rewinds = [];
  requests = [];
  controllers = [];
  sessionIds = new Set();
  hooks = { event: [], terminal: [], onRequest: [], abort: [] };
  #texts = 0;

  constructor(scenario, { scheduler, connect, cwd }) {
    Object.assign(this, { scenario, scheduler, connect, cwd });
    this.agent = new FuzzAgent(scenario.nativeSteer, () => this.#fire('abort'));
    this.overrides = scenario.onRequest === 'absent' ? {} : { onRequest: (_, { signal }) => this.#onRequest(signal) };
  }

  get living() {
    return this.hosts.filter((host) => !host.isDead);
  }

  sessionId(letter) {
    const id = `${this.name}-${letter}`;
    this.sessionIds.add(id);
    return id;
  }

  /** The system prompt tells the agent which session it serves. */
  optionsOf(sessionId) {
    const { storeFailure } = this.scenario;
    return {
      agent: 'puppet',
      cwd: this.cwd,
      systemPrompt: sessionId,
      timeouts: TIMEOUTS,
      // Each scenario has a login of its own.
      env: { PUPPET_HOME: this.name },
      onUsageLimit: this.scenario.onUsageLimit,
      storeFailure,
      ...this.overrides,
    };
  }

  /** Text that no other call has. */
  text() {
    return `<${++this.#texts}>`;
  }

  async boot(index) {
    const host = { name: `${this.name}-${this.hosts.length}`, clock: new SimulatedClock(), seen: [], isDead: false };
    const { store, cut } = await this.connect(this.faults);
    host.disconnect = cut;
    const adapters = [this.agent.adapterFor(host)];
    const { limits } = this.scenario;
    host.runtime = await createRuntime({ store, adapters, limits, clock: host.clock, sealKey: 'a'.repeat(64) });
    host.runtime.observe().subscribe((event) => host.isDead || this.#see(host, event));
    this.hosts.push(host);
    this.current[index] = host;
    return host;
  }

  /** Makes a call of the API, and records how it settles. */
  call(host, name, make, onValue) {
    const call = { host, name, state: 'pending' };
    this.calls.push(call);
    make().then(
      (value) => {
        if (host.isDead) return;
        Object.assign(call, { state: 'resolved', value });
        onValue?.(value);
      },
      (error) => host.isDead || Object.assign(call, { state: 'rejected', error }),
    );
    return call;
  }

  kill(host) {
    host.isDead = true;
    return host.disconnect();
  }

  shutDown(host) {
    this.closing(
      host,
      'runtime.close',
      () => host.runtime.close(),
      () => true,
    );
  }

  /** Makes a call that must end the host's launches for which `ends` holds, and notes if it did not. */
  closing(host, name, make, ends) {
    const call = this.call(host, name, make, () => {
      call.leftOpen = this.agent.launches.some((launch) => launch.owner === host && ends(launch) && isOpen(launch));
    });
  }

  keepReader(host, handle) {
    const events = this.call(host, 'session.events', () => collect(handle.events()));
    this.readers.push({ host, handle, events });
  }

  keepSession(host, handle) {
    this.sessions.push({ host, handle });
    this.keepReader(host, handle);
  }

  keepTurn(host, handle) {
    const outcome = this.call(host, 'turn.outcome', () => handle.outcome());
    const events = this.call(host, 'turn.events', () => collect(handle.events()));
    this.turns.push({ host, handle, outcome, events });
  }

  /** Moves every living host's clock, and has each look at the store. */
  async pass(ms) {
    await this.scheduler.settle();
    for (const host of this.living) {
      const limit = host.clock.now() + ms;
      while (!host.isDead && host.clock.tick(limit)) await this.scheduler.settle();
    }
    await this.scheduler.poll();
  }

  #see(host, event) {
    host.seen.push(event);
    if (event.type === 'request.created') this.requests.push(event.data.id);
    this.#fire('event');
    if (isTerminal(event)) this.#fire('terminal');
  }

  async #onRequest(signal) {
    signal.addEventListener('abort', () => this.#fire('abort'));
    this.#fire('onRequest');
    if (this.scenario.onRequest === 'throw') throw new Error('The handler broke.');
    if (this.scenario.onRequest === 'slow') await this.agent.later();
    return { type: 'approve' };
  }

  #fire(hook) {
    for (const act of this.hooks[hook].splice(0)) act();
  }
}
