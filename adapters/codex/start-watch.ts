import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { Environment } from './environment.js';
import type { Query } from './replies.js';

const Exited = z.object({
  method: z.literal('process/exited'),
  params: z.object({ processHandle: z.string(), stdout: z.string() }),
});
const BrokenRules = z.object({
  method: z.literal('configWarning'),
  params: z.object({ summary: z.string().startsWith('Error parsing rules'), details: z.string().nullish() }),
});

const Shell = z.object({ shell: z.object({ name: z.string() }) });

/** Prints the time zone, then the parent's program: by `readlink` on Linux, and by `ps` on macOS. */
const ZONE_AND_PARENT =
  'PATH=/usr/bin:/bin:/run/current-system/sw/bin; date +%z; readlink /proc/$PPID/exe || ps -o comm= -p $PPID';

/** Codex's process as it really runs, behind whatever launcher, shim or executor started it. */
export interface OwnProcess {
  /** The path of its native program. */
  program: string | undefined;
  /** Its variables, with those that it took from the `.env` file in its folder. */
  env: Environment;
  /** The name of the shell in which it runs commands. */
  shell: string;
  /** How far its clock is ahead of UTC, in milliseconds. */
  utcOffset: number;
}

/** What a starting Codex tells only in notifications. */
export class StartWatch {
  readonly #waiting = new Map<string, (output: string) => void>();
  #brokenRules?: string;

  /** Takes a frame, and says whether it was the answer to a question of ours. */
  take(frame: JsonObject): boolean {
    if (frame.method === 'configWarning')
      this.#brokenRules ??= BrokenRules.safeParse(frame).data?.params.details ?? undefined;
    const exited = frame.method === 'process/exited' && Exited.safeParse(frame).data;
    if (exited) this.#waiting.get(exited.params.processHandle)?.(exited.params.stdout);
    return Boolean(exited);
  }

  /** Has Codex look at itself. `given` is the environment that it was started with. */
  async inspect(given: Environment, query: Query, lost: Promise<ReinsError>): Promise<OwnProcess> {
    const outputOf = async (processHandle: string, command: string[]): Promise<string> => {
      const printed = new Promise<string>((resolve) => this.#waiting.set(processHandle, resolve));
      await query('process/spawn', { command, processHandle, cwd: '/' }, z.unknown());
      return Promise.race([printed, lost.then((error) => Promise.reject(error))]);
    };
    const [printed, listing, { shell }] = await Promise.all([
      outputOf('program', ['/bin/sh', '-c', ZONE_AND_PARENT]),
      outputOf('variables', ['/usr/bin/env', '-0']),
      query('environment/info', { environmentId: 'local' }, Shell),
    ]);
    const variables = [...listing.matchAll(/([^=\0]+)=([^\0]*)\0/g)].map(([, name, value]) => [name, value]);
    const [, sign = '+', hours = '0', minutes = '0'] = /^([+-])(\d\d)(\d\d)/.exec(printed) ?? [];
    return {
      program: /^\/.*/m.exec(printed)?.[0],
      utcOffset: Number(`${sign}60000`) * (Number(hours) * 60 + Number(minutes)),
      env: { ...given, ...Object.fromEntries(variables) },
      shell: shell.name,
    };
  }

  /** Over one file that it cannot read, the app server drops the rules of all. */
  checkRules(): void {
    if (this.#brokenRules === undefined) return;
    const cause = `Codex cannot read its rule files, so none would hold: ${this.#brokenRules}`;
    throw new ReinsError(
      'launch_failed',
      `${cause}\nCorrect the file, in ~/.codex/rules or the repository's .codex/rules.`,
    );
  }
}
