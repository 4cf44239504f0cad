import type { Runtime, WorkflowFilter, WorkflowStep, WorkflowView } from '../index.js';
import { absent } from './errors.js';
import type { Grant } from './guards.js';
import { name, type SessionBody } from './schemas.js';
import type { ScopedSessions } from './scoped-sessions.js';
import { type WorkflowBody, type WorkflowDetailBody, workflow, workflowDetail } from './workflow-schemas.js';

const IDS_PER_READ = 200;

/** The workflows as one caller sees them. Those of other owners look absent, and the schemas drop what they do not name. */
export class ScopedWorkflows {
  readonly #runtime: Runtime;
  readonly #grant: Grant;
  readonly #sessions: ScopedSessions;

  constructor(runtime: Runtime, grant: Grant, sessions: ScopedSessions) {
    this.#runtime = runtime;
    this.#grant = grant;
    this.#sessions = sessions;
  }

  async list(filter: WorkflowFilter): Promise<WorkflowBody[]> {
    const found = await this.#runtime.listWorkflows({ ...filter, owner: this.#grant.owner });
    return found.map((info) => workflow.parse(info));
  }

  /** Fails with `not_found`. */
  async get(id: string): Promise<WorkflowDetailBody> {
    const view = await this.#viewOf(id);
    const { timers, error } = await view.snapshot();
    const [chart, allSteps] = [await view.chart(), await view.steps()];
    const sessions = await this.#sessionsOf(allSteps);
    const visible = new Set(sessions.map((session) => session.id));
    const steps = allSteps.filter(({ sessionId }) => visible.has(sessionId));
    const requests = (await this.#runtime.listRequests()).filter(({ sessionId }) => visible.has(sessionId));
    // Read again, since the id of a deleted workflow may have passed to another owner meanwhile.
    return workflowDetail.parse({ ...(await this.#listed(id)), timers, error, chart, steps, sessions, requests });
  }

  /** False if it had ended. Fails with `not_found`. */
  async cancel(id: string): Promise<boolean> {
    return (await this.#viewOf(id)).cancel();
  }

  /** Those that the caller can see, in the order of the steps. */
  async #sessionsOf(steps: WorkflowStep[]): Promise<SessionBody[]> {
    const ids = [...new Set(steps.map(({ sessionId }) => sessionId))];
    const found = new Map<string, SessionBody>();
    for (let start = 0; start < ids.length; start += IDS_PER_READ) {
      const id = ids.slice(start, start + IDS_PER_READ);
      for (const session of await this.#sessions.list({ id, limit: id.length + 1 })) found.set(session.id, session);
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  async #viewOf(id: string): Promise<WorkflowView> {
    await this.#listed(id);
    return this.#runtime.workflow(id);
  }

  async #listed(id: string): Promise<WorkflowBody> {
    const [found] = name.safeParse(id).success ? await this.list({ id }) : [];
    if (!found) throw absent('workflow', id);
    return found;
  }
}
