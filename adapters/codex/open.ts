import { createHash } from 'node:crypto';
import { z } from 'zod';
import { type AgentHost, type Conversation, ReinsError } from '../../machines/contract/index.js';
import { AnswerSchema } from '../shared/answer-schema.js';
import { lacking } from '../shared/missing-features.js';
import { serveTools } from '../shared/tool-server.js';
import { checkLogin } from './billing-guard.js';
import { confine } from './confinement.js';
import type { CodexConnection } from './connection.js';
import { rolloutsIn } from './conversation.js';
import { developerInstructions, developerMessage } from './instructions.js';
import { isolate } from './isolation.js';
import { CODEX } from './launch.js';
import { type McpPlan, planMcp } from './mcp-servers.js';
import type { CodexSettings } from './options.js';
import { rawConfig } from './raw-config.js';
import { LoadedThread, type Query } from './replies.js';
import { routeConfig } from './route.js';
import { needsHook, serveHook } from './rule-hook.js';
import { offerSkills } from './skills.js';
import { startServer } from './start.js';

/**
 * Left to itself, a resumed thread takes the model of its last turn, which may have been that turn's alone.
 * `instructions` is a hash of those that the model was last given.
 */
const ResumeState = z.object({ home: z.string().nullish(), model: z.string(), instructions: z.string() });

/** Starts Codex, checks its settings and login, and loads a thread, all without a model call. */
export async function openCodex(settings: CodexSettings, host: AgentHost): Promise<CodexConnection> {
  const server = await startServer(settings, host);
  const { connection, query, installation } = server;
  const { report, folder: home } = installation;
  const { modelProvider, billing } = checkLogin(settings, server.route, report.config, server.status);
  host.endDiagnosis?.(billing, server.version);
  if (home) await host.keepConversation(rolloutsIn(host.files, home, query));
  // Codex looks for its hooks and skills while we read and write files.
  const asking = Promise.all([isolate(settings, report, query), offerSkills(settings, host.skillsFolder, query)]);
  asking.catch(() => {});
  const confinement = await confine(settings, host, installation);
  const instructions = await developerInstructions(host.files, settings, report, confinement.notes);
  const saved = ResumeState.safeParse(host.resume?.state).data;
  const toolHost = { signal: host.signal, offerPort: host.offerPort, callTool: connection.callTool.bind(connection) };
  const mcp = planMcp(
    settings,
    report,
    settings.tools.length > 0 ? await serveTools(settings.tools, toolHost) : undefined,
  );
  const { effort = report.config.model_reasoning_effort, reasoningSummary, webSearch } = settings.providerOptions;
  const [isolation, skills] = await asking;

  // A thread starts in its narrowest sandbox, and each turn sets its own policy.
  const params = {
    ...confinement.firstPolicy,
    cwd: confinement.loadIn,
    runtimeWorkspaceRoots: [settings.cwd],
    model: settings.model ?? saved?.model,
    modelProvider,
    // These tell each model call's usage as it ends.
    experimentalRawEvents: true,
    developerInstructions: instructions || undefined,
    config: {
      ...isolation,
      skills,
      mcp_servers: { ...mcp.config, ...(needsHook(settings) && (await serveHook(host, connection.screen))) },
      // Otherwise the first turn goes ahead without a server in Codex's settings that takes over a second to start.
      mcp_optional_startup_grace_ms: 0,
      web_search: webSearch,
      model_reasoning_summary: reasoningSummary,
      ...routeConfig(server.route, modelProvider),
      ...rawConfig(settings),
      ...confinement.config,
    },
  };
  const loaded = host.resume
    ? await continueThread(query, host, params, home, mcp)
    : await query('thread/start', params, LoadedThread, mcp.failure);
  checkEcho(params, loaded);
  server.checkRules();

  const { thread, model } = loaded;
  await checkProfilesLast(query, thread.id, params.permissions);
  if (params.cwd !== settings.cwd) {
    const moved = { threadId: thread.id, cwd: settings.cwd };
    await query('thread/settings/update', moved, z.unknown());
  }
  const hash = createHash('sha256').update(instructions).digest('base64url');
  // A resumed thread keeps its first instructions until it is compacted, and a branch may end before the later ones.
  if (host.resume && instructions && (hash !== saved?.instructions || host.before)) {
    await query('thread/inject_items', developerMessage(thread.id, instructions), z.unknown());
  }
  const identify = (): void =>
    host.identify({ nativeId: thread.id, state: { home, model, instructions: hash, answerSchema: answers.current } });
  const answers = new AnswerSchema(host.resume, identify);
  connection.attach({
    id: thread.id,
    cwd: settings.cwd,
    model,
    effort,
    utcOffset: installation.utcOffset,
    policy: confinement.policy,
    nameTool: mcp.nameTool,
    answers,
  });
  identify();
  void server.lost.then((error) => host.lost(error));
  return connection;
}

async function continueThread(
  query: Query,
  { resume, fork, before }: AgentHost,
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
    { ...params, threadId: nativeId, excludeTurns: true, beforeTurnId: before },
    LoadedThread,
    (why) => mcp.failure(why) ?? failed(why),
  );
  if (!fork && loaded.thread.id !== nativeId) throw failed(`it opened "${loaded.thread.id}" instead`);
  return loaded;
}

/** Each turn names one of the thread's own profiles, which an older Codex forgets once the thread has loaded. */
function checkProfilesLast(query: Query, threadId: string, permissions: string): Promise<unknown> {
  return query('thread/settings/update', { threadId, permissions }, z.unknown(), (why) =>
    why.includes('default_permissions') ? lacking(CODEX, "permission profiles in a thread's own settings") : undefined,
  );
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
