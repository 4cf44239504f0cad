import { credentialsIn, inheritedEnv } from '../../../adapters/shared/environment.js';
import { type Redact, redactor } from '../../../adapters/shared/redact.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Store } from '../../../store/store.js';
import { resolveMcpServers, variablesIn } from '../options/mcp-servers.js';
import { defined } from '../options/parse.js';
import { type KeptOptions, unpackOptions } from '../options/stored-options.js';
import type { AgentDirectory } from '../stored-agents/directory.js';

/** What it takes to read a stored session's credentials. */
export interface CredentialSources {
  store: Store;
  sealer: Sealer;
  directory: AgentDirectory;
}

/**
 * Redacts for a session that is not open here: the credentials in its options, in those that its stored agent has now,
 * and in this process's variables, which stand in for its host's. Fails with `seal_key`.
 */
export async function redactorOf({ store, sealer, directory }: CredentialSources, sessionId: string): Promise<Redact> {
  const stored = await store.session(sessionId);
  const options = stored ? await unpackOptions(sessionId, stored.options, sealer) : {};
  const agent = options.storedAgent && (await directory.byId(options.storedAgent.id));
  return redactor([options, agent ?? {}].flatMap(credentialsOf));
}

function credentialsOf({ auth = 'inherit', env: own = {}, mcpServers }: Partial<KeptOptions>): string[] {
  const env = defined(own) as Record<string, string>;
  const inherited = inheritedEnv(process.env, []);
  const servers = resolveMcpServers(mcpServers) as AgentSettings['mcpServers'];
  return [
    ...credentialsIn({ auth, env, inheritedEnv: inherited, mcpServers: servers }),
    ...variablesIn(servers, { ...inherited, ...env }),
  ];
}
