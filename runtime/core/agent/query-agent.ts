import { type Connection, type ModelInfo, ReinsError } from '../../../machines/contract/index.js';
import { abortAfter, whileWanted } from '../async/on-abort.js';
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
  const { clock, capacity } = services;
  const slots = capacity.slotsFor(config.options.agent, () => {});
  const { startup } = config.settings.timeouts;
  let launch: AgentLaunch | undefined;
  try {
    return await whileWanted(signals, async (call) => {
      await slots.takeProcess(call.signal);
      call.signal.throwIfAborted();
      abortAfter(
        call,
        clock,
        startup,
        new ReinsError('timeout', `The agent did not ${task} within ${startup} ms (timeouts.startup).`),
      );
      launch = new AgentLaunch(config, services, { lost: (error) => call.abort(error) });
      await launch.open({});
      return launch.use(ask);
    });
  } catch (cause) {
    const isGivenUp = !(cause instanceof ReinsError) && signals.some((signal) => signal?.aborted);
    throw isGivenUp
      ? new ReinsError('cancelled', 'The call was given up.')
      : ReinsError.wrap(cause, 'protocol', `The agent did not ${task}`);
  } finally {
    await launch?.close();
    slots.free();
  }
}
