import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import { z } from 'zod';
import { Serializer } from '../core/async/serializer.js';
import { SharedReads } from '../core/async/shared-reads.js';
import type { Runtime } from '../index.js';
import { readJson } from './body.js';
import { chatRoutes } from './chat/routes.js';
import { type ContinuedSession, continueDetached, continueWaiting } from './continue-waiting.js';
import { absent, check, describeError } from './errors.js';
import { authenticate, checkSite, type Grant, grantWatch } from './guards.js';
import { type HandlerOptions, settingsOf } from './options.js';
import type { Route, Scope } from './route.js';
import { agentRoutes } from './routes/agents.js';
import { budgetRoutes } from './routes/budgets.js';
import { machineRoutes } from './routes/machines.js';
import { requestRoutes } from './routes/requests.js';
import { sessionRoutes } from './routes/sessions.js';
import { turnRoutes } from './routes/turns.js';
import { undoRoutes } from './routes/undo.js';
import { workflowRoutes } from './routes/workflows.js';
import { worktreeRoutes } from './routes/worktrees.js';
import { ScopedAgents } from './scoped-agents.js';
import { ScopedBudgets } from './scoped-budgets.js';
import { ScopedSessions } from './scoped-sessions.js';
import { ScopedWorkflows } from './scoped-workflows.js';
import { ScopedWorktrees } from './scoped-worktrees.js';

/** The HTTP API of one runtime. */
export interface Handler {
  /** Answers a request. It needs no `this`, and never rejects. */
  fetch(request: Request): Promise<Response>;
  /**
   * The handler takes up by itself the turns that clients have sent and that were left waiting for a usage limit. This also
   * takes up those that commands and programs left, but none that a workflow or a continued `run` comes back for.
   */
  continueWaiting(): Promise<ContinuedSession[]>;
  /** The bearer token that clients must send. Absent if `authorize` alone decides. */
  readonly token?: string;
  /** What every path begins with, such as `/api`. */
  readonly basePath: string;
}

const ROUTES = [
  ...sessionRoutes,
  ...turnRoutes,
  ...undoRoutes,
  ...requestRoutes,
  ...workflowRoutes,
  ...worktreeRoutes,
  ...agentRoutes,
  ...budgetRoutes,
  ...machineRoutes,
  ...chatRoutes,
];

const NO_QUERY = z.strictObject({});

/**
 * Makes the HTTP API of a runtime, which stays yours to close. Nothing listens until you mount it or call `listen`.
 *
 * @example
 * ```ts
 * import { createHandler, listen } from 'agent-reins/http';
 *
 * const handler = createHandler(runtime, { roots: ['/srv/projects'], maxPermissions: 'allow-reads' });
 * const { url } = await listen(handler, { port: 7346 });
 * ```
 */
export function createHandler(runtime: Runtime, options: HandlerOptions = {}): Handler {
  const settings = settingsOf(options);
  const { basePath, origins, token } = settings;
  const serializer = new Serializer();
  const transcripts: Scope['transcripts'] = new SharedReads();
  // A request waits for a client, so the runtime's warning that nothing listens would be wrong.
  runtime.observe().subscribe();
  const app = new Hono<{ Variables: { grant: Grant } }>();

  const scopeOf = (grant: Grant): Pick<Scope, 'agents' | 'sessions'> => {
    const agents = new ScopedAgents(runtime, settings, grant, serializer);
    return { agents, sessions: new ScopedSessions({ runtime, settings, grant, agents, serializer }) };
  };

  const sessionsOf = (owner: string | undefined): ScopedSessions => scopeOf({ owner, manageAgents: false }).sessions;
  continueDetached(runtime, sessionsOf);

  app.use(async (context, next) => {
    context.header('cache-control', 'no-store');
    context.header('x-content-type-options', 'nosniff');
    checkSite(context.req.raw, settings);
    await next();
  });
  // A browser's preflight carries no token.
  if (origins.length > 0) app.use(cors({ origin: origins, maxAge: 600 }));
  app.use(async (context, next) => {
    context.set('grant', await authenticate(context.req.raw, settings));
    await next();
  });

  for (const route of ROUTES) {
    app.on(route.method, basePath + route.path.replaceAll(/\{(\w+)\}/g, ':$1'), (context) => {
      const grant = context.get('grant');
      const { agents, sessions } = scopeOf(grant);
      const workflows = new ScopedWorkflows(runtime, grant, sessions);
      const worktrees = new ScopedWorktrees({ runtime, settings, grant, sessions });
      const budgets = new ScopedBudgets(runtime, grant);
      const confirmGrant = grantWatch(context.req.raw, settings, grant);
      return answer(
        route,
        { runtime, settings, transcripts, grant, confirmGrant, agents, budgets, sessions, workflows, worktrees },
        context,
      );
    });
  }
  app.get(`${basePath}/openapi.json`, async (context) => {
    const { openApiOf } = await import('./openapi.js');
    return context.json(openApiOf(ROUTES, basePath));
  });
  app.notFound((context) => failure(absent('route', `${context.req.method} ${context.req.path}`), context));
  app.onError(failure);

  return {
    // Hono passes on a throw that is no Error.
    fetch: async (request) => Promise.resolve(app.fetch(request)).catch(bareFailure),
    continueWaiting: () => continueWaiting(runtime, sessionsOf),
    token,
    basePath,
  };
}

async function answer(route: Route, scope: Scope, context: Context): Promise<Response> {
  const { req } = context;
  const query = check(route.query ?? NO_QUERY, req.query(), 'query');
  const body = route.body && check(route.body, await readJson(req.raw, scope.settings.maxBodyBytes), 'body');
  const reply = await route.handle(scope, { params: req.param(), query, body, request: req.raw });
  if (reply instanceof Response) return context.newResponse(reply.body, reply);
  return route.reply ? context.json(reply, route.status ?? 200) : context.body(null, 204);
}

function failure(error: unknown, context: Context): Response {
  const response = bareFailure(error);
  return context.newResponse(response.body, response);
}

function bareFailure(error: unknown): Response {
  const { status, body } = describeError(error);
  return Response.json(body, { status, headers: status === 401 ? { 'www-authenticate': 'Bearer' } : {} });
}
