import { randomUUID } from 'node:crypto';
import type { RewindWork } from '../../../machines/charts/rewind-machine.js';
import { type Conversation, ReinsError, type Rewind } from '../../../machines/contract/index.js';
import type { CheckpointEntry, StoredRewind } from '../../../store/checkpoint-entry.js';
import { onAbort } from '../async/on-abort.js';
import type { SessionSlots } from '../capacity/session-slots.js';
import type { RewindOptions } from '../options/rewind-options.js';
import type { BranchPoint, CheckpointLog } from './checkpoint-log.js';
import type { CheckpointParts, Checkpoints } from './checkpoints.js';
import { type FilePlan, planRewind, planUndo, restore } from './plan-files.js';

/** What a rewind needs of its session. */
export interface RewindParts extends CheckpointParts {
  checkpoints: Checkpoints;
  slots: Pick<SessionSlots, 'takeProcess'>;
}

/** The effects of one rewind. `rewindMachine` decides when each happens. */
export class RewindSteps {
  readonly id: string;
  readonly parts: RewindParts;
  /** Known once it is planned. */
  result?: Rewind;
  readonly #to: string;
  readonly #options: RewindOptions;
  #files?: FilePlan;
  #point?: BranchPoint;
  #branch?: Conversation;

  constructor(parts: RewindParts, to: string, options: RewindOptions) {
    this.id = options.id ?? randomUUID();
    this.parts = parts;
    this.#to = to;
    this.#options = options;
  }

  /** The steps of a rewind that an earlier owner left pending, which can only be undone. */
  static interrupted(parts: RewindParts, { id, before = '', after = '', rewind }: CheckpointEntry): RewindSteps {
    const steps = new RewindSteps(parts, (rewind as StoredRewind).to, { id });
    steps.#files = { present: before, wanted: after, paths: [], settings: [] };
    return steps;
  }

  async plan(signal: AbortSignal): Promise<RewindWork> {
    const { checkpoints } = this.parts;
    const { files = true, conversation = true, force = false } = this.#options;
    if (files && !checkpoints.isOn) {
      const cause = `Session "${this.parts.id}" runs without "checkpoints", so its files cannot be rewound`;
      throw new ReinsError('unsupported', `${cause}. Pass files: false to rewind the conversation alone.`);
    }
    const log = await checkpoints.log();
    this.result = await this.#madeBefore(log, files, conversation);
    if (this.result) return 'made';
    if (conversation) this.#point = await checkpoints.pointBefore(this.#to, log);
    const step = await checkpoints.stepOf(log, this.#to);
    const since = log.spansSince(step);
    if (files && log.spansOf(step).length === 0 && !step.rewind)
      throw new ReinsError('history_unavailable', `The files were not recorded before turn "${step.id}".`);
    if (files) this.#files = await checkpoints.use(signal, (repository) => planRewind(repository, since, force));
    const [known, kept] = conversation ? [log.turnsBefore(), log.turnsBefore(step)] : [[], []];
    this.result = {
      ...{ id: this.id, to: this.#to, files, conversation },
      paths: this.#files?.paths ?? [],
      rewoundTurns: without(known, kept),
      restoredTurns: without(kept, known),
    };
    return files && conversation ? 'both' : files ? 'files' : 'conversation';
  }

  async branch(signal: AbortSignal): Promise<void> {
    const { agent } = this.parts;
    const { conversation, before } = this.#point as BranchPoint;
    if (conversation)
      this.#branch = await agent.branch(conversation, before).finally(onAbort(signal, () => void agent.release()));
  }

  intend(): Promise<void> {
    this.#note('pending');
    return this.parts.checkpoints.stored();
  }

  restore(signal: AbortSignal): Promise<void> {
    return this.parts.checkpoints.use(signal, (repository) => restore(repository, this.#files as FilePlan));
  }

  commit(): Promise<void> {
    const { agent, journal } = this.parts;
    const left = this.#point && { conversation: agent.hasHistory ? agent.conversation : undefined };
    this.#note('done', { left, result: this.result });
    journal.append(null, { type: 'session.rewound', data: this.result as Rewind });
    if (this.#point) agent.moveTo(this.#branch);
    return journal.synced();
  }

  async undo(signal: AbortSignal): Promise<void> {
    const { checkpoints } = this.parts;
    const spared = await checkpoints.use(signal, async (repository) => {
      const { plan, spared } = await planUndo(repository, this.#files as FilePlan);
      await restore(repository, plan);
      return spared;
    });
    const kept = spared ? `, but for ${spared}, which changed meanwhile` : '';
    this.#note('undone');
    checkpoints.warn('rewind_undone', `The rewind to "${this.#to}" was cut off, and has been undone${kept}.`);
    await this.parts.journal.synced();
  }

  /** Keeps it as a step of the session, so that a later rewind can go back to before it. Gives what to tell the caller. */
  giveUp(cause: string): string {
    const next = `The files may be partly rewound. Once that is mended, rewind "${this.id}" with force.`;
    const message = `The rewind to "${this.#to}" was cut off, and could not be undone: ${cause} ${next}`;
    this.#note('stuck');
    this.parts.checkpoints.warn('rewind_stuck', message);
    return message;
  }

  #note(state: StoredRewind['state'], more?: Partial<StoredRewind>): void {
    const { present: before, wanted: after } = this.#files ?? {};
    this.parts.checkpoints.add({ id: this.id, before, after, rewind: { state, to: this.#to, ...more } });
  }

  async #madeBefore(log: CheckpointLog, files: boolean, conversation: boolean): Promise<Rewind | undefined> {
    const { id, services } = this.parts;
    const step = log.find(this.id);
    const made = step?.rewind?.result;
    if (made?.to === this.#to && made.files === files && made.conversation === conversation) return made;
    if (!step && !(await services.store.turn(id, this.id))) return undefined;
    throw new ReinsError('conflict', `Session "${id}" has a turn or another rewind with the id "${this.id}".`);
  }
}

function without(ids: string[], others: string[]): string[] {
  const dropped = new Set(others);
  return ids.filter((id) => !dropped.has(id));
}
