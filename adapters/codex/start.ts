import { type AgentHost, ReinsError } from '../../machines/contract/index.js';
import { jsonLines } from '../shared/json-lines.js';
import { type JsonRpc, RpcError } from '../shared/json-rpc.js';
import { lacking } from '../shared/missing-features.js';
import { isLoggedOut, logIn } from './billing-guard.js';
import type { Installation } from './confinement.js';
import { CodexConnection } from './connection.js';
import { buildEnvironment, withUsableTemp } from './environment.js';
import { buildArguments, CODEX } from './launch.js';
import type { CodexSettings } from './options.js';
import { type AuthStatus, ConfigReport, Handshake, type Query, RequirementsReport } from './replies.js';
import { betterRoute, chosenRoute, PROVIDER_KEY, type Route } from './route.js';
import { StartWatch } from './start-watch.js';

/** The experimental part of the API has permission profiles, and the way to stop commands. */
const INITIALIZE = {
  clientInfo: { name: 'reins', version: '1' },
  capabilities: { experimentalApi: true, optOutNotificationMethods: ['rawResponseItem/completed'] },
};

/** An app server that has no thread yet. */
export interface Server {
  version: string | undefined;
  connection: CodexConnection;
  query: Query;
  /** Resolves when the process has ended. */
  lost: Promise<ReinsError>;
  installation: Installation;
  route: Route;
  status: AuthStatus;
  /** Throws if Codex has said that it cannot read its rules. */
  checkRules(): void;
}

/** Starts the app server and logs it in. If what it finds calls for another route, it is started again with that as `second`. */
export async function startServer(settings: CodexSettings, host: AgentHost, second?: Route): Promise<Server> {
  const env = await withUsableTemp(buildEnvironment(settings), settings, host);
  const route = second ?? chosenRoute(settings, env);
  const connection = new CodexConnection(async (line) => (await spawned).write(line), host, settings.background);
  const { rpc } = connection;
  const watch = new StartWatch();
  const spawned = host.spawn({
    command: settings.executable ?? CODEX.command,
    args: await buildArguments(host.files, settings, route),
    env: { ...env, ...(route.providerKey && { [PROVIDER_KEY]: route.providerKey }) },
    installHint: CODEX.install,
    onLine: jsonLines(
      (frame) => watch.take(frame) || rpc.receive(frame),
      (event) => host.emit(event),
    ),
  });
  const lost = (await spawned).ended.then((error) => connection.fail(error));
  const query = queriesTo(rpc);

  const { userAgent, codexHome: folder, platformOs } = await query('initialize', INITIALIZE, Handshake);
  if (!folder) throw lacking(CODEX, 'the field codexHome in its handshake');
  await rpc.notify('initialized');
  const [report, requirements, own] = await Promise.all([
    query('config/read', { cwd: settings.cwd, includeLayers: true }, ConfigReport),
    query('configRequirements/read', undefined, RequirementsReport),
    watch.inspect(env, query, lost),
  ]);
  const status = await logIn(settings, route, report.config, requirements, query);
  const better = !second && betterRoute(settings, own.env, report.config, isLoggedOut(settings, status));
  if (better) {
    await (await spawned).close();
    return startServer(settings, host, better);
  }
  const installation = { ...own, report, requirements, folder, isMac: platformOs === 'macos' };
  const version = /^[^/]*\/(\d\S*)/.exec(userAgent)?.[1];
  return { version, connection, query, lost, installation, route, status, checkRules: () => watch.checkRules() };
}

function queriesTo(rpc: JsonRpc): Query {
  return async (method, params, schema, refused) => {
    const reply = await rpc.request(method, params).catch((cause) => {
      if (!(cause instanceof RpcError)) throw cause;
      if (cause.message.includes(`unknown variant \`${method}\``)) throw lacking(CODEX, `the method ${method}`);
      // No `cause`: its words may quote a key, and only a message is redacted.
      throw (
        refused?.(cause.message) ??
        new ReinsError('launch_failed', `Codex refused ${method}: ${cause.message}. Check its config.toml.`)
      );
    });
    const parsed = schema.safeParse(reply);
    if (parsed.success) return parsed.data;
    throw new ReinsError('protocol', `Codex's reply to ${method} is unreadable. Reins is tested with ${CODEX.tested}.`);
  };
}
