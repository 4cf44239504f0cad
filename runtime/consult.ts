import type { ModelInfo } from '../machines/abilities.js';
import type { Connection } from '../machines/adapter.js';
import { ReinsError } from '../machines/errors.js';
import { AgentLaunch } from './agent/agent-launch.js';
import { deferred } from './deferred.js';
import type { SessionConfig } from './options/session-config.js';
import type { Services } from './session/services.js';

/** Something to ask of an agent outside any session. */
interface Consultation<Result> {
  signal: AbortSignal;
  /** What the agent is to do, in words that follow "did not". */
  task: string;
  ask(connection: Connection): Promise<Result>;
}

/** The models that an agent offers. */
export async function listModels(config: SessionConfig, services: Services, signal: AbortSignal): Promise<ModelInfo[]> {
  if (config.capabilities.listModels === 'unsupported')
    throw new ReinsError('unsupported', `"${config.adapter.kind}" cannot list its models.`);
  const ask = async (connection: Connection): Promise<ModelInfo[]> => (await connection.models?.()) ?? [];
  return consult(config, services, { signal, task: 'list its models', ask });
}

/** Starts an agent only to ask it something, and ends it again. No session is made. */
export async function consult<Result>(
  config: SessionConfig,
  services: Services,
  { signal, task, ask }: Consultation<Result>,
): Promise<Result> {
  const { clock, capacity } = services;
  const slots = capacity.slotsFor(config.options.agent, () => {});
  const failed = deferred<never>();
  const giveUp = (): void =>
    failed.reject(
      signal.reason instanceof ReinsError ? signal.reason : new ReinsError('cancelled', 'The call was given up.'),
    );
  signal.addEventListener('abort', giveUp);
  if (signal.aborted) giveUp();
  const launch = new AgentLaunch(config, services, { lost: failed.reject });
  const { startup } = config.settings.timeouts;
  const late = new ReinsError('timeout', `The agent did not ${task} within ${startup} ms (timeouts.startup).`);
  let timer: unknown;
  try {
    await Promise.race([failed.promise, slots.takeProcess(signal)]);
    timer = clock.setTimeout(() => failed.reject(late), startup);
    return await Promise.race([launch.open({}).then(() => launch.use(ask)), failed.promise]);
  } catch (cause) {
    throw ReinsError.wrap(cause, 'protocol', `The agent did not ${task}`);
  } finally {
    signal.removeEventListener('abort', giveUp);
    if (timer !== undefined) clock.clearTimeout(timer);
    await launch.close();
    slots.free();
  }
}
