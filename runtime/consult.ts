import type { ModelInfo } from '../machines/abilities.js';
import type { Connection } from '../machines/adapter.js';
import { ReinsError } from '../machines/errors.js';
import { AgentLaunch } from './agent/agent-launch.js';
import { abortAfter, whileWanted } from './on-abort.js';
import type { SessionConfig } from './options/session-config.js';
import type { Services } from './session/services.js';

/** Something to ask of an agent outside any session. */
interface Consultation<Result> {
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
  return consult(config, services, { signals, task: 'list its models', ask });
}

/** Starts an agent only to ask it something, and ends it again. No session is made. */
export async function consult<Result>(
  config: SessionConfig,
  services: Services,
  { signals, task, ask }: Consultation<Result>,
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
