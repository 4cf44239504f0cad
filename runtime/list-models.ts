import type { ModelInfo } from '../machines/abilities.js';
import { ReinsError } from '../machines/errors.js';
import { deferred } from './deferred.js';
import type { SessionConfig } from './options/session-config.js';
import { AgentLink } from './session/agent-link.js';
import type { Services } from './session/services.js';

/** Starts an agent only to ask it for its models. No session is made. */
export async function listModels(config: SessionConfig, services: Services, signal: AbortSignal): Promise<ModelInfo[]> {
  const { clock, capacity } = services;
  const { adapter, capabilities, settings } = config;
  if (capabilities.listModels === 'unsupported')
    throw new ReinsError('unsupported', `"${adapter.kind}" cannot list its models.`);
  const seat = capacity.seat(config.options.agent, () => {});
  const failed = deferred<never>();
  const giveUp = (): void =>
    failed.reject(
      signal.reason instanceof ReinsError ? signal.reason : new ReinsError('cancelled', 'The listing was given up.'),
    );
  signal.addEventListener('abort', giveUp);
  if (signal.aborted) giveUp();
  const link = new AgentLink(config, services, { lost: failed.reject });
  const { startup } = settings.timeouts;
  const late = new ReinsError('timeout', `The agent did not list its models within ${startup} ms (timeouts.startup).`);
  let timer: unknown;
  try {
    await Promise.race([failed.promise, seat.takeProcess(signal)]);
    timer = clock.setTimeout(() => failed.reject(late), startup);
    const listing = link.open({}).then(() => link.use(async (connection) => (await connection.models?.()) ?? []));
    return await Promise.race([listing, failed.promise]);
  } catch (cause) {
    throw ReinsError.wrap(cause, 'protocol', 'The models could not be listed');
  } finally {
    signal.removeEventListener('abort', giveUp);
    if (timer !== undefined) clock.clearTimeout(timer);
    await link.close();
    seat.free();
  }
}
