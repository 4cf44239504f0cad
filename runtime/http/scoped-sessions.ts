import { realpath } from 'node:fs/promises';
import type { z } from 'zod';
import type { Serializer } from '../core/async/serializer.js';
import { nextSlice } from '../core/async/time-slice.js';
import {
  type Request as AgentRequest,
  ASK_KIND,
  PERMISSION_MODES,
  type PermissionMode,
  ReinsError,
  type RequestFilter,
  type Runtime,
  type SessionFilter,
  type SessionInfo,
  type Turn,
} from '../index.js';
import {
  type AnySession,
  closeSession,
  moveSession,
  reachSession,
  setSessionCheckpoints,
  setSessionModel,
} from './any-session.js';
import { absent, HttpError } from './errors.js';
import type { Grant } from './guards.js';
import type { Settings } from './options.js';
import { checkRules } from './rule-ceiling.js';
import { name, type newSession, type SessionBody, session as sessionBody } from './schemas.js';
import type { ScopedAgents } from './scoped-agents.js';
import { ownBudget } from './scoped-budgets.js';

interface Parts {
  runtime: Runtime;
  settings: Settings;
  grant: Grant;
  agents: ScopedAgents;
  serializer: Serializer;
}

/** How many requests have their sessions looked up at once. */
const SESSIONS_PER_CHECK = 200;

/** The modes up to a ceiling. */
export function modesUpTo(ceiling: PermissionMode): PermissionMode[] {
  return PERMISSION_MODES.slice(0, PERMISSION_MODES.indexOf(ceiling) + 1);
}

/**
 * The sessions as one caller sees them. Those of other owners and those outside the roots look absent. The session of a
 * program's question has no folder, mode or agent, so only its owner counts.
 */
export class ScopedSessions {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async list(filter: SessionFilter & { limit: number }): Promise<SessionBody[]> {
    return (await this.#visible(filter)).map((info) => this.#bodyOf(info));
  }

  /** Fails with `not_found`. */
  async get(id: string): Promise<SessionBody> {
    return this.#bodyOf(await this.#infoOf(id));
  }

  /** Fails with `not_found`. */
  async turn(id: string, turnId: string): Promise<Turn> {
    await this.get(id);
    return (await this.#parts.runtime.viewSession(id)).turn(turnId);
  }

  /** The first `limit` requests that match a filter. */
  async requests(filter: RequestFilter, limit: number = Number.POSITIVE_INFINITY): Promise<AgentRequest[]> {
    const requests = await this.#parts.runtime.listRequests(filter);
    const found: AgentRequest[] = [];
    for (let start = 0; start < requests.length && found.length < limit; start += SESSIONS_PER_CHECK) {
      const some = requests.slice(start, start + SESSIONS_PER_CHECK);
      const visible = new Set(
        (await this.#visible({ id: some.map(({ sessionId }) => sessionId) })).map(({ id }) => id),
      );
      found.push(...some.filter(({ sessionId }) => visible.has(sessionId)));
    }
    return found.slice(0, limit);
  }

  /** A request, settled or not. Fails with `not_found`. */
  async request(id: string): Promise<AgentRequest> {
    const status: RequestFilter['status'] = ['pending', 'parked', 'resolved', 'expired'];
    const [request] = name.safeParse(id).success ? await this.requests({ id, status, withResponse: true }) : [];
    if (!request) throw absent('request', id);
    return request;
  }

  async start(given: z.infer<typeof newSession>): Promise<SessionBody> {
    const { runtime, settings, grant, agents } = this.#parts;
    const { maxPermissions, roots } = settings;
    if (given.permissions && this.#isAbove(given.permissions)) {
      throw new HttpError('forbidden', `This server allows no mode above ${maxPermissions}. Choose a narrower one.`);
    }
    checkRules(given.rules ?? {}, maxPermissions);
    const { key, agent } = await agents.resolve(given.agent);
    const wanted = given.permissions ?? agent.permissions ?? 'allow-reads';
    const { id } = await runtime.startSession({
      ...given,
      agent: key,
      budget: ownBudget(grant, given.budget),
      cwd: await roots.admit(given.cwd ?? agent.cwd ?? '.'),
      permissions: this.#isAbove(wanted) ? maxPermissions : wanted,
      owner: grant.owner,
    });
    return this.get(id);
  }

  /** Gives a task a thread's latest session, if it has one, once the thread's earlier tasks on any server have settled. */
  inThread<Result>(threadId: string, task: (latest?: SessionBody) => Promise<Result>): Promise<Result> {
    const { runtime, serializer, grant } = this.#parts;
    const key = JSON.stringify(['thread', grant.owner, threadId]);
    return serializer.inOrder(key, async () => {
      await using _lock = await runtime.lock(key).catch(unlessUnstored);
      return await task((await this.list({ threadId, limit: 1 }))[0]);
    });
  }

  /** Must pass before any text or decision of a client's reaches a session's agent, however it came to be stored. */
  async checkDrivable(id: string): Promise<void> {
    const { maxPermissions, roots } = this.#parts.settings;
    const info = await this.#infoOf(id);
    const { kind, permissions, cwd, sourceCwd = cwd } = info;
    if (kind === ASK_KIND) return;
    if (this.#isAbove(permissions)) {
      throw new HttpError(
        'forbidden',
        `Session "${id}" has the mode ${permissions}, and this server allows none above ${maxPermissions}. Start a new session.`,
      );
    }
    await this.#parts.agents.checkOffered(info);
    await roots.readmit(sourceCwd);
  }

  /** A session to prompt, which is reopened if need be. `given` is its folder, or where that has moved to. */
  async open(id: string, given?: string): Promise<AnySession> {
    const { runtime, serializer } = this.#parts;
    await this.checkDrivable(id);
    return serializer.inOrder(JSON.stringify(['session', id]), async () => {
      const cwd = given === undefined ? undefined : await this.#movedTo(id, given);
      return cwd === undefined ? reachSession(runtime, id) : moveSession(runtime, id, cwd);
    });
  }

  /** A closed session is reopened on the new model, since its old one may be why it does not start. */
  async setModel(id: string, model: string): Promise<SessionBody> {
    await this.checkDrivable(id);
    await this.#change(id, () => setSessionModel(this.#parts.runtime, id, model));
    return this.get(id);
  }

  /** Fails with `not_found`. A program's question has no process to end. */
  async close(id: string, force: boolean): Promise<void> {
    if ((await this.#infoOf(id)).kind !== ASK_KIND) await closeSession(this.#parts.runtime, id, force);
  }

  /** A client cannot take a session, with all that it has been allowed, out of a folder that is still there. */
  async #movedTo(id: string, given: string): Promise<string | undefined> {
    const { cwd, sourceCwd: folder = cwd } = await this.#infoOf(id);
    const wanted = await this.#parts.settings.roots.admit(given);
    if (wanted === folder) return undefined;
    if ((await realpath(folder).catch(() => undefined)) !== folder) return wanted;
    throw new ReinsError('conflict', `This session works in ${folder}. Start a new one for another folder.`);
  }

  async setCheckpoints(id: string, checkpoints: boolean): Promise<SessionBody> {
    const { runtime } = this.#parts;
    await this.checkDrivable(id);
    await this.#change(id, async (info) => {
      if (Boolean(info.checkpoints) !== checkpoints) await setSessionCheckpoints(runtime, id, checkpoints);
    });
    return this.get(id);
  }

  /** Makes one call on a session, which is open for that. */
  async borrow<Result>(id: string, call: (session: AnySession) => Promise<Result>): Promise<Result> {
    await this.checkDrivable(id);
    return this.#change(id, async () => call(await reachSession(this.#parts.runtime, id)));
  }

  /** A session that nobody held is closed again afterwards, since a workflow or a program may come back for it. */
  #change<Result>(id: string, change: (info: SessionInfo) => Promise<Result>): Promise<Result> {
    const { runtime, serializer } = this.#parts;
    return serializer.inOrder(JSON.stringify(['session', id]), async () => {
      const info = await this.#infoOf(id);
      try {
        return await change(info);
      } finally {
        // One that has taken up a queued turn stays open.
        if (!info.live) await (await runtime.heldSession(id))?.close().catch(() => {});
      }
    });
  }

  async #visible(filter: SessionFilter): Promise<SessionInfo[]> {
    const { runtime, settings, grant } = this.#parts;
    // Every route comes through here, so a crowd of callers is let in a few at a time.
    await nextSlice();
    return runtime.listSessions({ ...filter, owner: grant.owner, within: settings.roots.paths });
  }

  async #find(id: string): Promise<SessionInfo | undefined> {
    return name.safeParse(id).success ? (await this.#visible({ id }))[0] : undefined;
  }

  async #infoOf(id: string): Promise<SessionInfo> {
    const info = await this.#find(id);
    if (!info) throw absent('session', id);
    return info;
  }

  #isAbove(mode: PermissionMode): boolean {
    return !modesUpTo(this.#parts.settings.maxPermissions).includes(mode);
  }

  /** The schema drops what it does not name, so clients get no field of the runtime's by accident. */
  #bodyOf(info: SessionInfo): SessionBody {
    const agent = this.#parts.agents.nameOf(info.agent);
    return sessionBody.parse({ ...info, agent, aboveCeiling: this.#isAbove(info.permissions) });
  }
}

/** With no store there is no other server. With one that takes no write, a turn must still be cancelled, and none can be sent. */
function unlessUnstored(error: ReinsError): undefined {
  if (error.code === 'unsupported' || error.code === 'store') return undefined;
  throw error;
}
