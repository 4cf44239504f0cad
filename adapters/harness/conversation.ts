import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type AgentHost, NO_USAGE, ReinsError, type Usage } from '../../machines/contract/index.js';
import { quote } from '../executors/shell-words.js';
import type { HarnessAgent, HarnessSession } from './harness-agent.js';
import { PiTranscript } from './pi-transcript.js';
import { run } from './sandbox.js';

/** What is kept, sealed, of a session that was stopped or saved in good order. */
interface Stopped {
  resumeFrom: { data?: unknown };
  total: Usage;
}

/** Harnesses keep their own records below this folder, so a sandbox that has lost them has lost the mark too. */
const MARKS = '"$HOME"/.ai-sdk/reins';

const piState = z.object({ sessionFileName: z.string() });

/**
 * A harness's session, and what the store knows of it. The store holds resume state only while that is the whole
 * conversation: from a stop or a `save` until the next prompt.
 */
export class HarnessConversation {
  readonly session: HarnessSession;
  /** The usage that the harness reported last. */
  total: Usage;
  /** Present if the harness is Pi. */
  transcript?: PiTranscript;
  readonly #id: string;
  readonly #host: AgentHost;
  readonly #before?: Stopped;
  #prompted = false;

  private constructor(id: string, session: HarnessSession, host: AgentHost, before?: Stopped) {
    this.#id = id;
    this.session = session;
    this.#host = host;
    this.#before = before;
    this.total = before?.total ?? NO_USAGE;
  }

  /** Begins a conversation, or continues the host's. */
  static async open(agent: HarnessAgent, host: AgentHost): Promise<HarnessConversation> {
    const id = host.resume?.nativeId ?? randomUUID();
    const before = host.resume && (await unpack(host));
    // The host's signal also aborts as the session closes, when the sandbox is still needed to save the conversation.
    const starting = new AbortController();
    const giveUp = (): void => starting.abort();
    host.signal.throwIfAborted();
    host.signal.addEventListener('abort', giveUp);
    let session: HarnessSession | undefined;
    try {
      session = await agent.createSession({
        sessionId: id,
        resumeFrom: before?.resumeFrom,
        abortSignal: starting.signal,
      });
      if (before) await checkRecords(session, id, before);
      else await run(session.getSandboxSession(), `mkdir -p ${MARKS} && touch ${MARKS}/${quote(id)}`);
    } catch (cause) {
      await session?.stop().catch(() => {});
      const [code, doing] = before ? (['resume_failed', 'resumed'] as const) : (['launch_failed', 'started'] as const);
      throw ReinsError.wrap(cause, code, `The HarnessAgent's session could not be ${doing}`);
    } finally {
      host.signal.removeEventListener('abort', giveUp);
    }
    if (!before) host.identify({ nativeId: id });
    const conversation = new HarnessConversation(id, session, host, before);
    if (agent.harnessId === 'pi') conversation.transcript = new PiTranscript(id);
    // The earlier turns have been reported.
    await conversation.transcript?.take();
    return conversation;
  }

  /** Voids the stored state, which a prompt is about to outdate. */
  touch(): void {
    this.#host.identify({ nativeId: this.#id });
    this.#prompted = true;
  }

  /** Stores how to resume after a crash, if the harness is Pi. Any other gives its state only when it stops. */
  async save(): Promise<void> {
    if (this.transcript) await this.#store(await this.transcript.save(this.session.getSandboxSession()));
  }

  /** Stops the session, and stores how to resume it. It never detaches, which would leave the sandbox running. */
  async stop(): Promise<void> {
    const nativeId = this.#id;
    try {
      const given = await this.session.stop();
      if (!this.#prompted) return;
      if (given.continueFrom) throw new Error('its turn would not end');
      // Pi forgets which conversation it resumed until a prompt has reached its model.
      await this.#store((isDeepStrictEqual(given.data, {}) && this.#before?.resumeFrom) || given);
    } catch (error) {
      const lost = error instanceof ReinsError ? error.message : 'The harness gave no state when it was stopped.';
      if (this.#prompted) this.#host.identify({ nativeId, state: { lost } });
    }
  }

  async #store(resumeFrom: Stopped['resumeFrom']): Promise<void> {
    const sealed = await this.#host.seal({ resumeFrom, total: this.total } satisfies Stopped);
    this.#host.identify({ nativeId: this.#id, state: { sealed } });
  }
}

async function unpack(host: AgentHost): Promise<Stopped> {
  const { sealed, lost } = (host.resume?.state ?? {}) as { sealed?: string; lost?: string };
  if (sealed) return (await host.unseal(sealed)) as Stopped;
  throw cannotResume(lost ?? 'Its host ended before the harness had saved the last turn.');
}

/** A harness that finds no records begins afresh without a word, so they are looked for first. */
async function checkRecords(session: HarnessSession, id: string, { resumeFrom }: Stopped): Promise<void> {
  const sandbox = session.getSandboxSession();
  const isMarked = (await run(sandbox, `if [ -f ${MARKS}/${quote(id)} ]; then echo yes; fi`)) !== '';
  const file = piState.safeParse(resumeFrom.data).data?.sessionFileName;
  if (!isMarked || (file && (await run(sandbox, `find "$HOME"/.ai-sdk* -name ${quote(file)}`)) === ''))
    throw cannotResume('Its sandbox no longer holds it.');
}

function cannotResume(why: string): ReinsError {
  return new ReinsError(
    'resume_failed',
    `The conversation cannot be continued. ${why} Start a new session, or set onResumeFailure to 'fresh'.`,
  );
}
