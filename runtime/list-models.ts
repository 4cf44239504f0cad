import type { ModelInfo } from '../machines/abilities.js';
import { ReinsError } from '../machines/errors.js';
import { deferred } from './deferred.js';
import type { SessionConfig } from './options/session-config.js';
import { AgentLink } from './session/agent-link.js';
import type { Services } from './session/services.js';

/** Starts an agent only to ask it for its models. No session is made. */
export async function listModels(
  config: SessionConfig,
  { supervisor, clock, capacity }: Services,
): Promise<ModelInfo[]> {
  const { adapter, capabilities, settings } = config;
  if (capabilities.listModels === 'unsupported')
    throw new ReinsError('unsupported', `"${adapter.kind}" cannot list its models.`);
  const seat = capacity.seat(config.options.agent, () => {});
  await seat.takeProcess(new AbortController().signal);
  const failed = deferred<never>();
  const link = new AgentLink(config, supervisor, { lost: failed.reject });
  const { startup } = settings.timeouts;
  const late = new ReinsError('timeout', `The agent did not list its models within ${startup} ms (timeouts.startup).`);
  const timer = clock.setTimeout(() => failed.reject(late), startup);
  try {
    const listing = link.open({}).then(() => link.use(async (connection) => (await connection.models?.()) ?? []));
    return await Promise.race([listing, failed.promise]);
  } catch (cause) {
    throw ReinsError.wrap(cause, 'protocol', 'The models could not be listed');
  } finally {
    clock.clearTimeout(timer);
    await link.close();
    seat.free();
  }
}
