import { queryMachine } from '../../../machines/charts/query-machine.js';
import { type Connection, type ModelInfo, ReinsError } from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';
import type { SessionSlots } from '../capacity/session-slots.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Services } from '../session/services.js';
import { AgentLaunch } from './agent-launch.js';

/** Something to ask of an agent outside any session. */
interface Query<Result> {
  /** Any of them ends it. */
  signals: (AbortSignal | undefined)[];
  /** What the agent is to do, in words that follow "did not". */
  task: string;
  ask(connection: Connection): Promise<Result>;
}

const drivers = new Drivers<{ slots: SessionSlots; launch: AgentLaunch; ask(): Promise<void> }>();

const wiredQuery = queryMachine.provide({
  actors: {
    acquire: drivers.step(({ slots }, signal) => slots.takeProcess(signal)),
    ask: drivers.attempt(({ ask }) => ask()),
    release: drivers.step(({ launch }) => launch.close()),
  },
  actions: { freeSlot: (scope) => drivers.of(scope).slots.free() },
});

/** The models that an agent offers. */
export async function listModels(
  config: SessionConfig,
  services: Services,
  signals: (AbortSignal | undefined)[],
): Promise<ModelInfo[]> {
  if (config.capabilities.listModels === 'unsupported')
    throw new ReinsError('unsupported', `"${config.adapter.kind}" cannot list its models.`);
  const ask = async (connection: Connection): Promise<ModelInfo[]> => (await connection.models?.()) ?? [];
  return queryAgent(config, services, { signals, task: 'list its models', ask });
}

/** Starts an agent only to ask it something, and ends it again. No session is made. */
export async function queryAgent<Result>(
  config: SessionConfig,
  services: Services,
  { signals, task, ask }: Query<Result>,
): Promise<Result> {
  // To get in line at all may put a session to sleep.
  const aborted = signals.find((signal) => signal?.aborted);
  if (aborted) throw givenUp(aborted.reason);
  const { timeouts } = config.settings;
  const slots = services.capacity.slotsFor(config.options.agent, () => {});
  const loss = new AbortController();
  const launch = new AgentLaunch(config, services, { lost: (error) => loss.abort(error) });
  let answer: Result | undefined;
  const openAndAsk = async (): Promise<void> => {
    await launch.open({});
    answer = await launch.use(ask);
  };
  const options = { input: { deadlineMs: timeouts.startup, timeouts }, clock: services.clock };
  const { tellOn, ended } = drivers.run(wiredQuery, { slots, launch, ask: openAndAsk }, options);
  tellOn(loss.signal, { type: 'lost' });
  for (const signal of signals) tellOn(signal, { type: 'abort' });

  const { end, error } = await ended;
  const how = end.context.end;
  if (how === 'answered') return answer as Result;
  if (how === 'timeout')
    throw new ReinsError('timeout', `The agent did not ${task} within ${timeouts.startup} ms (timeouts.startup).`);
  if (how === 'aborted') throw givenUp(error);
  throw ReinsError.wrap(error, 'protocol', `The agent did not ${task}`);
}

function givenUp(reason: unknown): ReinsError {
  return reason instanceof ReinsError ? reason : new ReinsError('cancelled', 'The call was given up.');
}
