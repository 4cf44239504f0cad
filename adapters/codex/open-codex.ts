import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { AgentHost, Connection, Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { jsonLines } from '../json-lines.js';
import { type JsonRpc, RpcError } from '../json-rpc.js';
import { serveTools } from '../tool-server.js';
import { checkVersion } from '../version.js';
import { authenticate } from './billing-guard.js';
import { confine } from './confinement.js';
import { CodexConnection } from './connection.js';
import { apiKeyOf, buildEnvironment, withUsableTemp } from './environment.js';
import { developerInstructions, developerMessage } from './instructions.js';
import { isolate } from './isolation.js';
import { buildArguments, CODEX } from './launch.js';
import { type McpPlan, planMcp } from './mcp-servers.js';
import type { CodexSettings } from './options.js';
import { rawConfig } from './raw-config.js';
import { ConfigReport, Handshake, LoadedThread, type Query, RequirementsReport } from './replies.js';
import { offerSkills } from './skills.js';
import { StartWatch } from './start-watch.js';

/**
 * Left to itself, a resumed thread takes the model of its last turn, which may have been that turn's alone.
 * `instructions` is a hash of those that the model was last given.
 */
const ResumeState = z.object({ home: z.string().nullish(), model: z.string(), instructions: z.string() });

/** The experimental part of the API has permission profiles, and the way to stop commands. */
const INITIALIZE = { clientInfo: { name: 'reins', version: '1' }, capabilities: { experimentalApi: true } };

/** Starts Codex, checks its settings and login, and loads a thread, all without a model call. */
export async function openCodex(settings: CodexSettings, host: AgentHost): Promise<Connection> {
  const env = await withUsableTemp(buildEnvironment(settings), settings, host);
  const args = await buildArguments(host.files, settings, env);
  const connection = new CodexConnection(async (line) => (await spawned).write(line), host, settings.background);
  const { rpc } = connection;
  const watch = new StartWatch();
  const spawned = host.spawn({
    command: settings.executable ?? CODEX.command,
    args,
    env,
    installHint: CODEX.install,
    onLine: jsonLines(
      (frame) => watch.take(frame) || rpc.receive(frame),
      (event) => host.emit(event),
    ),
  });
  const lost = (await spawned).ended.then((error) => connection.fail(error));
  const query = queriesTo(rpc);

  const { userAgent, codexHome: home } = await query('initialize', INITIALIZE, Handshake);
  checkVersion(CODEX, userAgent);
  await rpc.notify('initialized');
  const [report, requirements, own] = await Promise.all([
    query('config/read', { cwd: settings.cwd, includeLayers: true }, ConfigReport),
    query('configRequirements/read', undefined, RequirementsReport),
    watch.inspect(env, query, lost),
  ]);
  const { modelProvider, billing } = await authenticate(settings, env, report.config, requirements, query);
  host.endDiagnosis?.(billing);
  const confinement = await confine(settings, host, { ...own, report, requirements, folder: home });
  const instructions = await developerInstructions(host.files, settings, report.config, confinement.notes);
  const saved = ResumeState.safeParse(host.resume?.state).data;
  const toolHost = { signal: host.signal, offerPort: host.offerPort, callTool: connection.callTool.bind(connection) };
  const mcp = planMcp(
    settings,
    report,
    settings.tools.length > 0 ? await serveTools(settings.tools, toolHost) : undefined,
  );
  const { effort = report.config.model_reasoning_effort, reasoningSummary, webSearch } = settings.providerOptions;

  // A thread starts in its narrowest sandbox, and each turn sets its own policy.
  const params = {
    ...confinement.firstPolicy,
    cwd: confinement.loadIn,
    runtimeWorkspaceRoots: [settings.cwd],
    model: settings.model ?? saved?.model,
    modelProvider,
    developerInstructions: instructions || undefined,
    config: {
      ...(await isolate(settings, report, query)),
      skills: await offerSkills(settings, host.skillsFolder, query),
      mcp_servers: mcp.config,
      // Otherwise the first turn goes ahead without a server in Codex's settings that takes over a second to start.
      mcp_optional_startup_grace_ms: 0,
      web_search: webSearch,
      model_reasoning_summary: reasoningSummary,
      // An address that was meant for a key must not get a plan's token.
      openai_base_url: (apiKeyOf(settings.auth, env) && env.OPENAI_BASE_URL) || undefined,
      ...rawConfig(settings),
      ...confinement.config,
    },
  };
  const loaded = host.resume
    ? await continueThread(query, host, params, home, mcp)
    : await query('thread/start', params, LoadedThread, mcp.failure);
  checkEcho(params, loaded);
  watch.checkRules();

  const { thread, model } = loaded;
  if (params.cwd !== settings.cwd) {
    const moved = { threadId: thread.id, cwd: settings.cwd };
    await query('thread/settings/update', moved, z.unknown());
  }
  const hash = createHash('sha256').update(instructions).digest('base64url');
  // A resumed thread keeps its first instructions until it is compacted.
  if (host.resume && instructions && hash !== saved?.instructions) {
    await query('thread/inject_items', developerMessage(thread.id, instructions), z.unknown());
  }
  connection.attach({
    id: thread.id,
    cwd: settings.cwd,
    model,
    effort,
    policy: confinement.policy,
    nameTool: mcp.nameTool,
  });
  host.identify({ nativeId: thread.id, state: { home, model, instructions: hash } });
  void lost.then((error) => host.lost(error));
  return connection;
}

function queriesTo(rpc: JsonRpc): Query {
  return async (method, params, schema, refused) => {
    const reply = await rpc.request(method, params).catch((cause) => {
      if (!(cause instanceof RpcError)) throw cause;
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

async function continueThread(
  query: Query,
  { resume, fork }: AgentHost,
  params: object,
  home: string | null | undefined,
  mcp: McpPlan,
): Promise<LoadedThread> {
  const { nativeId, state } = resume as Conversation;
  const savedIn = ResumeState.safeParse(state).data?.home ?? home;
  const next =
    savedIn === home
      ? 'Check the id and that no other Codex has it open, or start a new session.'
      : `It was saved in ${savedIn}: open it with the HOME or CODEX_HOME that it had then.`;
  const failed = (why: string): ReinsError =>
    new ReinsError(
      'resume_failed',
      `Codex cannot continue "${nativeId}" from ${home}: ${why.replace(/\.$/, '')}. ${next}`,
    );
  const loaded = await query(
    fork ? 'thread/fork' : 'thread/resume',
    { ...params, threadId: nativeId, excludeTurns: true },
    LoadedThread,
    (why) => mcp.failure(why) ?? failed(why),
  );
  if (!fork && loaded.thread.id !== nativeId) throw failed(`it opened "${loaded.thread.id}" instead`);
  return loaded;
}

/** Managed settings outrank ours, and Codex applies them without an error. */
function checkEcho(asked: Record<string, unknown>, loaded: LoadedThread): void {
  const echo = { ...loaded, permissions: loaded.activePermissionProfile.id };
  const names = ['modelProvider', 'cwd', 'permissions', 'approvalPolicy', 'approvalsReviewer'] as const;
  const changed = names.find((name) => echo[name] !== asked[name]);
  if (!changed) return;
  throw new ReinsError(
    changed === 'modelProvider' ? 'billing_route' : 'protocol',
    `Codex set ${changed} to ${JSON.stringify(echo[changed])}, which Reins did not ask for. Check any managed settings.`,
  );
}
