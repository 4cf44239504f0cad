import { type Actor, type AnyStateMachine, type InputFrom, StateMachine } from 'xstate';
import { z } from 'zod';
import { filterInspector, type Inspector, ReinsError, type WorkflowClaim, type WorkflowCommit } from '../../index.js';
import { type Host, runtimeOf } from '../agent-logic.js';
import { Misfit } from './refit.js';
import type { StoredMachine } from './stored-machine.js';
import { type Origin, WorkflowDriver } from './workflow-driver.js';

/** The options of {@link startWorkflow}. `input` is the machine's input, which only the first start reads. */
export type WorkflowOptions<Machine extends AnyStateMachine = AnyStateMachine> = {
  /** Names the workflow in the store. */
  id: string;
  /**
   * Who sees it in the HTTP API. Its turns and asks get the same owner. It is set at the first start. Default: none.
   */
  owner?: string | undefined;
  /**
   * Gives a stored snapshot in the form that today's machine needs. It is called if the snapshot does not fit the
   * machine, or was stored under another `version` of it. No entry action runs for a state that it names. Default:
   * none.
   */
  migrate?: ((stored: StoredMachine) => StoredMachine | Promise<StoredMachine>) | undefined;
  /**
   * An XState inspector for this workflow's actors. Unlike the runtime's, it gets their context and events, without any
   * secret options. Default: none.
   */
  inspect?: Inspector | undefined;
} & (undefined extends InputFrom<Machine> ? { input?: InputFrom<Machine> } : { input: InputFrom<Machine> });

const workflowOptions = z.strictObject({
  id: z.string(),
  owner: z
    .string()
    .regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, 'expected 1 to 200 characters, none of them a control character')
    .optional(),
  input: z.unknown().optional(),
  migrate: z.function().optional(),
  inspect: z.union([z.function(), z.looseObject({ next: z.function() })]).optional(),
});

/**
 * Runs a machine and keeps it in the runtime's store. The same call starts it, carries it on after a restart, or gives
 * the actor of one that has ended, with its output or its error. `input` is read only at the first start.
 *
 * Stopping the actor, or closing the runtime, suspends the workflow. `(await runtime.workflow(id)).cancel()` ends it
 * for good.
 *
 * @example
 * ```ts
 * import { fromTurn, startWorkflow } from 'agent-reins/actors';
 * import { setup, toPromise } from 'xstate';
 *
 * const machine = setup({ actors: { fix: fromTurn(runtime, { agent: 'coder' }) } }).createMachine({
 *   initial: 'fixing',
 *   states: {
 *     fixing: { invoke: { src: 'fix', input: { prompt: 'Fix issue 42' }, onDone: 'done', onError: 'failed' } },
 *     done: { type: 'final' },
 *     failed: { type: 'final' },
 *   },
 * });
 * await toPromise(await startWorkflow(runtime, machine, { id: 'issue-42' }));
 * ```
 */
export async function startWorkflow<Machine extends AnyStateMachine>(
  host: Host,
  machine: Machine,
  options: WorkflowOptions<Machine>,
): Promise<Actor<Machine>> {
  check(machine, options);
  const claim = await runtimeOf(host).claimWorkflow(options.id);
  const driver = await prepare(claim, machine, options as WorkflowOptions).catch(async (error: unknown) => {
    await claim.release();
    throw error;
  });
  await driver.start();
  return driver.actor as Actor<Machine>;
}

function check(machine: unknown, options: unknown): void {
  if (!(machine instanceof StateMachine)) {
    const advice = 'If it is one, your program has a second copy of xstate: see `npm ls xstate`.';
    throw new ReinsError('invalid_options', `Invalid machine: expected one from createMachine(). ${advice}`);
  }
  const { error } = workflowOptions.safeParse(options);
  if (error) throw new ReinsError('invalid_options', `Invalid workflow options: ${z.prettifyError(error)}`);
}

async function prepare(
  claim: WorkflowClaim,
  machine: AnyStateMachine,
  options: WorkflowOptions,
): Promise<WorkflowDriver> {
  const commit = await claim.read();
  claim.signal.throwIfAborted();
  const own = options.inspect && filterInspector(options.inspect, { payloads: true });
  const inspectors = [claim.inspect, own?.next].filter((inspect) => inspect !== undefined);
  if (!commit) return new WorkflowDriver(claim, machine, { owner: options.owner, input: options.input, inspectors });

  const origin = { owner: commit.owner, secrets: commit.secrets as Origin['secrets'], inspectors };
  const driver = await restore(
    claim.id,
    machine,
    commit,
    options,
    (stored) => new WorkflowDriver(claim, machine, { ...origin, stored }),
  );
  await claim.sweep(driver.steps);
  await driver.readBacklog();
  return driver;
}

async function restore(
  id: string,
  machine: AnyStateMachine,
  commit: WorkflowCommit,
  { migrate }: WorkflowOptions,
  build: (stored: StoredMachine) => WorkflowDriver,
): Promise<WorkflowDriver> {
  const stored = commit.snapshot as StoredMachine;
  const refusal = (reason: string, cause?: unknown): ReinsError => {
    const advice = migrate ? 'Have "migrate" mend that' : 'Pass "migrate" to say where it goes on';
    return new ReinsError(
      'workflow_changed',
      `Workflow "${id}" ${reason}. Nothing was changed. ${advice}, or cancel it.`,
      { cause },
    );
  };
  const attempt = (snapshot: StoredMachine): WorkflowDriver | Misfit => {
    try {
      return build(structuredClone(snapshot));
    } catch (error) {
      if (error instanceof Misfit) return error;
      throw error;
    }
  };
  const isOther = commit.machine !== machine.id;
  if (isOther && !migrate) throw refusal(`belongs to the machine "${commit.machine}", not to "${machine.id}"`);
  if (commit.status === 'cancelled') {
    return build({
      ...stored,
      status: 'error',
      error: new ReinsError('cancelled', `Workflow "${id}" has been cancelled.`),
    });
  }
  const isOutdated = stored.status === 'active' && (isOther || stored.version !== machine.version);
  let result = migrate && isOutdated ? undefined : attempt(stored);
  if (migrate && !(result instanceof WorkflowDriver)) {
    const migrated = await migrate(structuredClone(stored));
    if (migrated?.value === undefined) throw new ReinsError('invalid_options', '"migrate" must return the snapshot.');
    result = attempt({ ...stored, ...migrated });
  }
  if (result instanceof WorkflowDriver) return result;
  throw refusal(result?.message ?? '', result?.cause);
}
