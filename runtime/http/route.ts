import type { z } from 'zod';
import type { SharedReads } from '../core/async/shared-reads.js';
import type { Runtime } from '../index.js';
import type { Grant } from './guards.js';
import type { Settings } from './options.js';
import type { ScopedAgents } from './scoped-agents.js';
import type { ScopedBudgets } from './scoped-budgets.js';
import type { ScopedSessions } from './scoped-sessions.js';
import type { ScopedWorkflows } from './scoped-workflows.js';
import type { ScopedWorktrees } from './scoped-worktrees.js';

/** A transcript as JSON, and the `seq` of the last event that it includes. */
export interface EncodedSnapshot {
  pieces: Uint8Array[];
  seq: number;
}

/** All that a route may use for one caller. It finds sessions, agents, budgets and workflows only through their scoped forms. */
export interface Scope {
  runtime: Pick<Runtime, 'observe' | 'respond' | 'deleteSession' | 'viewSession' | 'heldSession' | 'holds'>;
  settings: Settings;
  /** The rows of transcripts, by session. All callers share it, so check first that this one may see the session. */
  transcripts: SharedReads<EncodedSnapshot>;
  grant: Grant;
  /** For a stream, which may outlast its token. Fails once the caller no longer has the grant. */
  confirmGrant(): Promise<void>;
  sessions: ScopedSessions;
  agents: ScopedAgents;
  budgets: ScopedBudgets;
  workflows: ScopedWorkflows;
  worktrees: ScopedWorktrees;
}

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

/** One operation. The router and the OpenAPI document are both made from these. */
export interface Route<Path extends string = string, Query = unknown, Body = unknown, Reply = unknown> {
  /** The `operationId`. */
  name: string;
  method: 'get' | 'post' | 'patch' | 'delete';
  path: Path;
  summary: string;
  query?: z.ZodType<Query> & z.ZodObject;
  headers?: z.ZodObject;
  body?: z.ZodType<Body>;
  /** The schema of a JSON reply, or the description of an event stream. With neither, the reply is a 204. */
  reply?: z.ZodType<Reply> | string;
  status?: 201 | 202;
  handle(
    scope: Scope,
    input: { params: Record<ParamsOf<Path>, string>; query: Query; body: Body; request: Request },
  ): Promise<NoInfer<Reply> | Response>;
}

/** Declares a route, with its handler typed by its schemas. */
export function route<Path extends string, Query, Body, Reply = void>(spec: Route<Path, Query, Body, Reply>): Route {
  return spec as Route;
}
