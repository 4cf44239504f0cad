import { relative, resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { type WorktreeClaim, type WorktreeOutput, worktreeMachine } from '../../../machines/charts/worktree-machine.js';
import { ReinsError, setupDelay, type Timeouts } from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';
import type { OutputListener } from '../options/worktree-options.js';
import type { Services } from '../session/services.js';
import { Visit } from '../workspaces/connect.js';
import { checkFolder } from '../workspaces/make-workspace.js';
import { addWorktree, checkOut, NOT_MADE } from './check-out.js';
import { CommandOutput } from './command-output.js';
import { copyIgnored, dropUnignored } from './copy-ignored.js';
import { type FurnishHome, openShell } from './open-shell.js';
import { gitShell, runCommand } from './run-command.js';
import { type Site, timeoutsOf } from './site.js';
import { checkOutSubmodules } from './submodules.js';

/** What differs between the making of a session's worktree and that of one with no session. */
export interface WorktreeJob extends Pick<Site, 'executor' | 'timeouts'> {
  /** The ids of the worktrees that were left unfinished by hosts that have died. */
  abandoned?(): Promise<string[]>;
  /** Removes one of those. It never rejects. */
  clear?(id: string): Promise<void>;
  /** Takes the worktree's id, or gives the worktree that has it. */
  claim?(): Promise<Site | Exclude<WorktreeClaim, 'ready'>>;
  /** Decides on the worktree, and stores that, so that it can be undone if the host dies. */
  plan(machine: Executor, signal: AbortSignal): Promise<Site>;
  /** Stores that it is ready. */
  keep?(machine: Executor): Promise<void>;
  /** Removes what was planned, if anything was. It never rejects. */
  undo(): Promise<void>;
  furnishHome?: FurnishHome;
  onOutput?: OutputListener;
}

const drivers = new Drivers<WorktreeDriver>();
const step = (name: 'add' | 'copy' | 'checkOut' | 'setUp' | 'keep') =>
  drivers.attempt((driver, signal) => driver.track(driver[name](signal)));

const wiredWorktree = worktreeMachine.provide({
  actors: {
    list: drivers.attempt((driver) => driver.list()),
    clear: drivers.step((driver) => driver.track(driver.clear())),
    claim: drivers.attempt((driver) => driver.track(driver.claim())),
    add: step('add'),
    copy: step('copy'),
    checkOut: step('checkOut'),
    setUp: step('setUp'),
    keep: step('keep'),
    stop: drivers.step((driver) => driver.close()),
    undo: drivers.step((driver) => driver.job.undo()),
  },
});

/** The effects by which a worktree is made. `worktreeMachine` decides when each happens. */
export class WorktreeDriver {
  readonly job: WorktreeJob;
  readonly #services: Services;
  readonly #timeouts: Timeouts;
  readonly #visit: Visit;
  #machine!: Executor;
  #site!: Site;
  /** The top of the checkout that it is made from. */
  #top = '';
  #hasCopies = false;
  #abandoned: string[] = [];
  /** Resolves when the latest step has settled. */
  #step: Promise<unknown> = Promise.resolve();
  #command?: { name: string; output: CommandOutput };

  constructor(job: WorktreeJob, services: Services) {
    this.job = job;
    this.#services = services;
    this.#timeouts = timeoutsOf(job);
    this.#visit = new Visit(job.executor, services, this.#timeouts.close);
  }

  /** Makes the worktree, or rejects once it is rolled back. Any of the signals gives it up. */
  async make(...signals: (AbortSignal | undefined)[]): Promise<Site> {
    const options = { input: { timeouts: this.#timeouts }, clock: this.#services.clock };
    const { tellOn, ended } = drivers.run(wiredWorktree, this, options);
    for (const signal of signals) tellOn(signal, { type: 'abort' });
    const { end, error } = await ended;
    if (end.context.failure) throw this.#explain(end.context, error);
    return this.#site;
  }

  /** Ends its processes and its connection, and waits for the step that they served. */
  async close(): Promise<void> {
    await this.#visit.close();
    await this.#step;
  }

  /** Has `close` wait for a step. */
  track<Result>(work: Promise<Result>): Promise<Result> {
    this.#step = work.catch(() => {});
    return work;
  }

  async list(): Promise<boolean> {
    this.#abandoned = (await this.job.abandoned?.()) ?? [];
    return this.#abandoned.length > 0;
  }

  async clear(): Promise<boolean> {
    await this.job.clear?.(this.#abandoned.pop() as string);
    return this.#abandoned.length > 0;
  }

  async claim(): Promise<WorktreeClaim> {
    const found = (await this.job.claim?.()) ?? 'taken';
    if (typeof found === 'string') return found;
    this.#site = found;
    return 'ready';
  }

  async add(signal: AbortSignal): Promise<void> {
    this.#machine = await this.#visit.connect();
    this.#site = await this.job.plan(this.#machine, signal);
    const { cwd, place } = this.#site;
    this.#top = resolve(await this.#machine.files.realPath(cwd), relative(place.cwd, place.worktree.path));
    signal.throwIfAborted();
    await addWorktree(this.#machine, this.#top, place.worktree);
  }

  async copy(): Promise<void> {
    this.#hasCopies = await copyIgnored(this.#machine, this.#top, this.#site, this.#services.store);
  }

  async checkOut(): Promise<void> {
    const { place, env } = this.#site;
    await checkOut(this.#machine, gitShell(this.#machine, place.worktree.path, env));
    if (this.#hasCopies) this.#note(await dropUnignored(this.#machine, place.worktree.path));
  }

  async setUp(signal: AbortSignal): Promise<void> {
    const [machine, site] = [this.#machine, this.#site];
    const { place, env, workspace } = site;
    await checkOutSubmodules(machine, this.#top, gitShell(machine, place.worktree.path, env), (text) =>
      this.#note(text),
    );
    await checkFolder(machine, place);
    const { setup = [] } = workspace?.type === 'worktree' ? workspace : {};
    if (setup.length === 0) return;
    const shell = await openShell({ machine, scope: this.#visit.scope }, site, this.#services, this.job.furnishHome);
    try {
      for (const command of setup) {
        signal.throwIfAborted();
        const heading = new CommandOutput(shell.secrets, this.job.onOutput);
        heading.add(`$ ${command}\n`);
        const [name, output] = [heading.text.slice(2, -1), new CommandOutput(shell.secrets, this.job.onOutput)];
        this.#command = { name, output };
        const code = await runCommand(shell, command, output);
        if (code !== 0)
          throw new ReinsError(
            'setup_failed',
            `The setup command \`${name}\` exited with ${code}. ${output.lastLines}`,
          );
      }
    } finally {
      await shell.close();
    }
  }

  async keep(): Promise<void> {
    await this.job.keep?.(this.#machine);
  }

  #note(text: string): void {
    new CommandOutput([], this.job.onOutput).add(text);
  }

  #explain({ phase, failure }: WorktreeOutput, error: unknown): ReinsError {
    if (failure === 'error') return ReinsError.wrap(error, 'workspace', NOT_MADE).with({ uncertain: false });
    if (failure === 'aborted') return new ReinsError('cancelled', 'The making of the worktree was given up.');
    if (phase === 'claiming')
      return new ReinsError('timeout', 'Another process is still making this worktree (timeouts.setup).', {
        retryable: true,
      });
    if (phase !== 'copying' && phase !== 'settingUp')
      return new ReinsError('timeout', `${NOT_MADE} within ${this.#timeouts.startup} ms (timeouts.startup).`);
    const { name, output } = this.#command ?? {};
    const detail = output ? ` It was at \`${name}\`. ${output.lastLines}` : '';
    const message = `The worktree was not set up within ${setupDelay(this.#timeouts)} ms (timeouts.setup).${detail}`;
    return new ReinsError('timeout', message);
  }
}
