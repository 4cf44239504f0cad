import { dirname, join } from 'node:path';
import { type Files, type OwnedProcess, type ProcessSpec, ReinsError } from '../../machines/contract/index.js';
import { within } from '../process/within.js';
import { ABRUPT, KEEPER } from './control-script.js';
import { ControlShell, type ShellInfo, unreachable } from './control-shell.js';
import { copyFolder } from './copy-folder.js';
import type { Executor, Ran, Variables } from './executor.js';
import { quote } from './shell-words.js';
import { stateDirOf } from './state-dir.js';
import type { Transport } from './transport.js';

/** The timing of a connection. */
interface RemoteTimes {
  /** How long either end waits for the other before it gives the connection up. */
  lostAfterMs: number;
  closeMs: number;
}

/** Reads its launch from stdin, so that no variable is in a command line. A shell reads no further than that line. */
const LAUNCHER = ['env', '-i', 'sh', '-c', 'IFS= read -r _reins_launch && eval "$_reins_launch"'];
const LINE_END = `_reins_lf=$(printf '\\n.'); _reins_lf=\${_reins_lf%.}`;

/** Only a session that the launch leads is known to hold nothing but ours. */
const IF_LEADER = 'read -r _ _ _ _ _ _reins_session _ < /proc/self/stat && [ "$_reins_session" = $$ ]';
const KEEP = 'sleep 2147483647 < /dev/null > /dev/null 2>&1 &';

/** Passes a program's input on. At its end it sends the program `$signal`, and keeps the pipe open until that has gone. */
const RELAY = `trap '' HUP INT TERM; cat <&4
while read -r _ _ _ parent _ < /proc/self/stat && [ "$parent" = $$ ]; do kill -$signal $$; signal=0; sleep 0.1; done`;

/** What describes the control shell itself and its connection. */
const OF_THE_SHELL = /^(SSH_|(OLD)?PWD$|SHLVL$|_$)/;

const TICK_MS = 100;
/** An agent in mid-turn works on after its input ends, so it is not waited for long. */
const BRIEF_TICKS = 5;

/** Runs programs on another machine, which needs Linux and a shell and nothing of ours. */
export class RemoteExecutor implements Executor {
  readonly files: Files;
  readonly env: Variables;
  readonly home: string;
  readonly stateDir: string;
  readonly tempRoot: string;
  readonly lost: Promise<ReinsError>;
  readonly reachPort: Executor['reachPort'];
  readonly offerPort: Executor['offerPort'];
  readonly #transport: Transport;
  readonly #shell: ControlShell;
  readonly #temp: string;
  readonly #closeMs: number;
  /** By mark. */
  readonly #programs = new Map<string, OwnedProcess>();
  #opened: Member[] = [];
  #undo = '';
  #lastId = 0;

  static async connect(transport: Transport, { lostAfterMs, closeMs }: RemoteTimes): Promise<RemoteExecutor> {
    const shell = new ControlShell((onLine) => transport.start(['sh'], onLine));
    const remote = await shell.open(lostAfterMs).catch((error) => {
      throw unreachable(`Could not use ${transport.name}`, error);
    });
    return new RemoteExecutor(transport, shell, remote, closeMs);
  }

  private constructor(transport: Transport, shell: ControlShell, { temp, env }: ShellInfo, closeMs: number) {
    this.#transport = transport;
    this.#shell = shell;
    this.#temp = temp;
    this.tempRoot = dirname(temp);
    this.#closeMs = closeMs;
    this.files = shell.files;
    this.env = Object.fromEntries(Object.entries(env).filter(([name]) => !OF_THE_SHELL.test(name)));
    this.home = env.HOME || '/';
    this.stateDir = stateDirOf(env, this.home);
    this.reachPort = transport.reachPort;
    this.offerPort = transport.offerPort;
    this.lost = shell.ended.then(
      ({ message }) =>
        new ReinsError('crashed', `The connection to ${transport.name} broke: ${message}`, { uncertain: true }),
    );
  }

  async spawn(spec: ProcessSpec, cwd: string): Promise<OwnedProcess> {
    const mark = `${this.#shell.mark}=${++this.#lastId}.`;
    const launch = this.#launchOf(spec, cwd, mark);
    await this.#checkInstalled(spec);
    const client = await this.#transport.start(LAUNCHER, spec.onLine);
    // A failure shows in `ended`.
    await client.write(launch).catch(() => {});
    let closing: Promise<void> | undefined;
    const close = async (): Promise<void> => {
      const ticks = Math.max(1, Math.floor(this.#closeMs / 2 / TICK_MS));
      const finished = this.#shell.run('finish', mark, spec.killWithHost ? 0 : BRIEF_TICKS, ticks).catch(() => {});
      await Promise.all([within(this.#closeMs, finished), client.close()]);
      this.#programs.delete(mark);
    };
    const program: OwnedProcess = {
      pid: client.pid,
      ended: client.ended,
      get exitCode() {
        return client.exitCode;
      },
      write: (line) => client.write(line),
      close: () => (closing ??= close()),
    };
    this.#programs.set(mark, program);
    void client.ended.then(program.close);
    return program;
  }

  run(command: readonly string[]): Promise<Ran> {
    return this.#shell.run(...command);
  }

  async tempDir(): Promise<string> {
    const path = join(this.#temp, String(++this.#lastId));
    await this.files.makeFolder(path);
    return path;
  }

  async share(folder: string): Promise<string> {
    return this.files.realPath(await copyFolder(folder, this.files, join(this.stateDir, 'shared')));
  }

  removeAtEnd(path: string): Promise<void> {
    return this.#shell.removeAtEnd(path);
  }

  async undoIfCutOff(script: string): Promise<void> {
    if (script === this.#undo) return;
    this.#undo = script;
    await this.files.write(join(this.#temp, 'roll-back'), script);
  }

  async noteOpened(): Promise<void> {
    this.#opened = await this.#members();
  }

  /** Agents give each command a Unix session of its own, and keep their helpers in theirs. */
  async hasLeftovers(): Promise<boolean> {
    const members = await this.#members();
    const leaders = members.filter(({ parent }) => !members.some(({ pid }) => pid === parent));
    const isNew = (member: Member): boolean => !this.#opened.some(({ id }) => id === member.id);
    const [agent] = leaders.sort((a, b) => a.start - b.start);
    return members.some(
      (member) => member !== agent && isNew(member) && (member.session !== agent?.session || leaders.includes(member)),
    );
  }

  async close(): Promise<void> {
    const kept = this.undoIfCutOff('').catch(() => {});
    const closed = Promise.all([kept, ...[...this.#programs.values()].map((program) => program.close())]);
    await within(
      this.#closeMs,
      closed.then(() => this.#shell.close()),
    );
  }

  async #members(): Promise<Member[]> {
    const lists = await Promise.all([...this.#programs.keys()].map((mark) => this.#shell.ask('members', mark, '')));
    return (lists.join('').match(/\S+/g) ?? []).map((entry) => {
      const [pid = 0, start = 0, parent = 0, session = 0] = entry.split(':').map(Number);
      return { id: `${pid}:${start}`, pid, start, parent, session };
    });
  }

  async #checkInstalled({ command, env, installHint }: ProcessSpec): Promise<void> {
    const path = env.PATH === undefined ? '' : `PATH=${quote(env.PATH)}; `;
    if ((await this.#shell.run('eval', `${path}command -v ${quote(command)}`)).code === 0) return;
    throw new ReinsError(
      'not_installed',
      `${command} was not found on ${this.#transport.name}, whose PATH is ${env.PATH}. ` +
        `Install it there${installHint ? ` with \`${installHint}\`` : ''}, or give its path in the \`executable\` option.`,
    );
  }

  /** One line. It starts nothing once the control shell has begun to clean up. */
  #launchOf({ command, args, env, secret, holdInput, killWithHost }: ProcessSpec, cwd: string, mark: string): string {
    const odd = Object.keys(env).find((name) => !/^[A-Za-z_]\w*$/.test(name));
    if (odd)
      throw new ReinsError('unsupported', `A shell cannot set the variable "${odd}" on ${this.#transport.name}.`);
    const variables = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), mark];
    const steps = [
      `[ -e ${quote(join(this.#temp, 'open'))} ]`,
      `cd ${quote(cwd)}`,
      `{ ${IF_LEADER} && (env ${quote(mark, this.#shell.mark + KEEPER)} ${KEEP}); :; }`,
      `export ${quote(...variables)}`,
      ...(killWithHost ? [`: > ${quote(join(this.#temp, ABRUPT))}`] : []),
      ...(holdInput ? relayed(join(this.#temp, `input-${this.#lastId}`), killWithHost ? '0' : 'TERM') : []),
      ...(secret === undefined ? [] : [`eval ${quote(`exec 3<<'${mark}'\n${secret}\n${mark}\n`)}`]),
      `exec ${quote(command, ...args)}`,
    ];
    return `${LINE_END}; ${steps.join(' && ').replaceAll('\n', () => `'"$_reins_lf"'`)}`;
  }
}

/** The steps that put the relay in front of a launch's stdin. */
function relayed(path: string, signal: string): string[] {
  const pipe = quote(path);
  const start = `{ (signal=${signal}; eval ${quote(RELAY)}) > ${pipe} 2> /dev/null & }`;
  return [`mkfifo ${pipe}`, 'exec 4<&0', start, `exec < ${pipe} 4<&-`, `rm ${pipe}`];
}

/** A process on the other machine. */
interface Member {
  id: string;
  pid: number;
  start: number;
  parent: number;
  session: number;
}
