import { createHash } from 'node:crypto';
// biome-ignore lint/style/noRestrictedImports: The Pi harness runs in this process.
import { readFile } from 'node:fs/promises';
// biome-ignore lint/style/noRestrictedImports: The Pi harness runs in this process.
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { totalUsage, type Usage } from '../../machines/contract/index.js';
import { localFiles } from '../executors/local-files.js';
import { parseJsonObject } from '../shared/json-lines.js';
import type { HarnessSandbox } from './harness-agent.js';
import type { PartOf } from './parts.js';
import { run } from './sandbox.js';

const tokens = z
  .object({ input: z.number(), output: z.number(), cacheRead: z.number(), cacheWrite: z.number() })
  .transform(({ input, output, cacheRead, cacheWrite }) => ({
    inputTokens: input + cacheRead + cacheWrite,
    outputTokens: output,
    cachedInputTokens: cacheRead,
  }));

const answer = z.object({ role: z.literal('assistant'), stopReason: z.string(), usage: tokens });
const result = z.object({
  role: z.literal('toolResult'),
  toolCallId: z.string(),
  toolName: z.string(),
  content: z.array(z.object({ text: z.string().default('') })),
  isError: z.boolean(),
});
const entry = z.object({ message: z.discriminatedUnion('role', [answer, result]) });

/** What Pi has recorded of one turn. */
export interface TurnRecord {
  /** Why the model's last answer ended, such as `length`. */
  stopReason?: string;
  usage: Usage;
  results: (PartOf<'tool-result'> | PartOf<'tool-error'>)[];
}

/**
 * The file in which Pi, running in this process, records a conversation. The harness's stream calls every end a `stop`,
 * has no usage unless the turn completes, and drops the results that come while it waits for an approval.
 */
export class PiTranscript {
  readonly #id: string;
  readonly #folder: string;
  #read = { name: '', bytes: 0 };

  constructor(sessionId: string) {
    this.#id = sessionId;
    this.#folder = join(tmpdir(), 'ai-sdk-harness', 'pi', sessionId, 'sessions');
  }

  /** What has been added since the last call. It is undefined if there is no file. */
  async take(): Promise<TurnRecord | undefined> {
    // A name begins with its time.
    const name = (await localFiles.list(this.#folder)).sort().at(-1);
    const all = name && (await readFile(join(this.#folder, name)).catch(() => undefined));
    if (!name || !all) return undefined;
    const lines = all.toString('utf8', name === this.#read.name ? this.#read.bytes : 0).split('\n');
    this.#read = { name, bytes: all.lastIndexOf('\n') + 1 };
    const messages = lines.flatMap((line) => entry.safeParse(parseJsonObject(line)).data?.message ?? []);
    const answers = messages.filter((message) => message.role === 'assistant');
    return {
      stopReason: answers.at(-1)?.stopReason,
      usage: totalUsage(answers.map(({ usage }) => usage)),
      results: messages.filter((message) => message.role === 'toolResult').map(partOf),
    };
  }

  /** Copies the file to the sandbox as a stop would, and gives the state that the stop would give. */
  async save(sandbox: HarnessSandbox): Promise<{ data: unknown }> {
    const { name } = this.#read;
    const key = createHash('sha256').update(this.#id).digest('hex');
    const path = posix.join(await run(sandbox, 'printf %s "$HOME"'), '.ai-sdk', 'harness-pi', key, name);
    await sandbox.writeBinaryFile({ path, content: await readFile(join(this.#folder, name)) });
    const state = { type: 'resume-session', harnessId: 'pi', specificationVersion: 'harness-v1' };
    return { ...state, data: { sessionFileName: name } };
  }
}

function partOf({ toolCallId, toolName, content, isError }: z.infer<typeof result>): TurnRecord['results'][number] {
  const text = content.map(({ text }) => text).join('');
  const call = { toolCallId, toolName };
  return isError ? { ...call, type: 'tool-error', error: text } : { ...call, type: 'tool-result', output: text };
}
