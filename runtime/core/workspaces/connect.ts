import type { Executor } from '../../../adapters/executors/executor.js';
import { localExecutor } from '../../../adapters/executors/local.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import { inheritedEnv, secretsIn } from '../../../adapters/shared/environment.js';
import { DEFAULT_TIMEOUTS } from '../../../machines/contract/index.js';
import type { SessionConfig } from '../options/session-config.js';
import { type ExecutorOptions, isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** Room for a large diff, as base64. */
const MAX_REPLY_BYTES = 256 << 20;

/** The scope of one launch. */
export function scopeFor({ settings, options, credentials }: SessionConfig, { supervisor }: Services): ProcessScope {
  // A command's name stays readable in an error, which is often about just that.
  const ofServers = Object.values(options.mcpServers ?? {}).map((server) =>
    'url' in server ? [server.url, server.headers] : [server.args, server.env],
  );
  const secrets = [...credentials, ...secretsIn([settings.env, ofServers])];
  return supervisor.scope({ closeMs: settings.timeouts.close, maxFrameBytes: options.maxFrameBytes, secrets });
}

/** Reaches the machine that an executor is on. A sandbox's machine is this one. */
export async function connect(
  options: ExecutorOptions | undefined,
  scope: ProcessScope,
  { homes, store }: Services,
  closeMs: number,
): Promise<Executor> {
  if (!isRemote(options)) return localExecutor(scope, homes.stateDir);
  const [{ RemoteExecutor }, { prefixTransport }, { sshTransport }] = await Promise.all([
    import('../../../adapters/executors/remote.js'),
    import('../../../adapters/executors/transport.js'),
    import('../../../adapters/executors/ssh.js'),
  ]);
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const env = inheritedEnv(process.env, []);
  const transport =
    options.type === 'ssh'
      ? await sshTransport(scope, options, env, timeoutMs)
      : prefixTransport(scope, options.prefix, env);
  // A host that is cut off cannot stop an agent there, so the other machine must do it before the lease passes on.
  const lostAfterMs = Math.min(timeoutMs, store.lease?.leaseMs ?? timeoutMs);
  return RemoteExecutor.connect(transport, { lostAfterMs, closeMs });
}

/** Does some work of ours on an executor's machine, with no agent. */
export async function visit<Result>(
  options: ExecutorOptions | undefined,
  services: Services,
  work: (machine: Executor) => Promise<Result>,
): Promise<Result> {
  const visiting = new Visit(options, services);
  try {
    return await work(await visiting.connect());
  } finally {
    await visiting.close();
  }
}

/** A stay on an executor's machine, which can be ended in the middle of its work. */
export class Visit {
  readonly scope: ProcessScope;
  readonly connect: () => Promise<Executor>;
  #machine?: Executor;
  #closed?: Promise<void>;

  constructor(options: ExecutorOptions | undefined, services: Services, closeMs = DEFAULT_TIMEOUTS.close) {
    this.scope = services.supervisor.scope({
      closeMs,
      maxFrameBytes: MAX_REPLY_BYTES,
      secrets: [],
      keepsEmptyLines: true,
    });
    this.connect = async () => (this.#machine = await connect(options, this.scope, services, closeMs));
  }

  /** Resolves when all that it started is gone. It never rejects. */
  close(): Promise<void> {
    this.#closed ??= (this.#machine?.close() ?? Promise.resolve()).then(() => this.scope.close());
    return this.#closed;
  }
}
