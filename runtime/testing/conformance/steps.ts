import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import type {
  Capabilities,
  EventData,
  EventType,
  Outcome,
  Prompt,
  ReinsEvent,
  Session,
  SessionOptions,
  Turn,
  TurnOptions,
} from '../../index.js';
import type { AgentProfile } from '../agent-profile.js';
import type { ModelRequest, ScriptedToolCall } from '../model/index.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';

/** One behaviour that every kind must show. */
export interface Case {
  name: string;
  /** The capability that it confirms. It runs only for an adapter that declares it. */
  confirms?: keyof Capabilities;
  /** Another capability without which it does not run. */
  needs?: keyof Capabilities;
  /** Whether a profile has the optional parts without which it does not run. */
  fits?(profile: AgentProfile): boolean;
  /** The programs without which it is skipped. */
  programs?: string[];
  run(bench: Bench): Promise<void>;
}

/** A turn that has ended, with the data of its events by type. */
export interface Finished extends Outcome {
  all<T extends EventType>(type: T): EventData[T][];
}

/** Reads a turn to its end. */
export async function finish(turn: Turn): Promise<Finished> {
  const events: ReinsEvent[] = [];
  for await (const event of turn.events()) events.push(event);
  const all = <T extends EventType>(type: T): EventData[T][] =>
    events.filter((event) => event.type === type).map((event) => event.data as EventData[T]);
  return { ...(await turn.outcome()), all };
}

/** Runs a turn that has to complete. */
export async function complete(session: Session, prompt: Prompt, options?: TurnOptions): Promise<Finished> {
  const finished = await finish(await session.send(prompt, options));
  assert.ifError(finished.error);
  assert.equal(finished.status, 'completed');
  return finished;
}

/** Runs a turn in which the model makes one tool call. */
export function callTool({ model }: Bench, session: Session, call: ScriptedToolCall): Promise<Finished> {
  model.add({ toolCalls: [call] });
  return complete(session, 'Use a tool.');
}

/** A part of the profile that a declared capability calls for. */
export function needed<T>(part: T | undefined, name: string): T {
  return part ?? assert.fail(`The profile has no \`${name}\`.`);
}

/** All that the user has said since the model's last message. */
export function lastUserText(request: ModelRequest | undefined): string {
  const { messages = [] } = request ?? {};
  const since = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return since.map(({ text }) => text).join('\n');
}

/** What the model last got back from its tools. */
export function lastToolResult({ model }: Bench): string {
  return (model.requests.at(-1)?.toolResults ?? []).map(({ text }) => text).join('\n');
}

/** Waits for a turn's first event of a type. */
export async function firstEvent<T extends EventType>(turn: Turn, type: T): Promise<EventData[T]> {
  for await (const event of turn.events()) if (event.type === type) return event.data as EventData[T];
  assert.ifError((await turn.outcome()).error);
  assert.fail(`The turn ended without a ${type} event.`);
}

/** Scripts a command that runs until it is killed. `started` gives a socket that closes when it has been. */
export async function scriptEndlessCommand(bench: Bench): Promise<{ started: Promise<{ ended: Promise<unknown> }> }> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.defer(() => server.close());
  const { port } = server.address() as AddressInfo;
  const [script] = writeFiles(bench.cwd, {
    'endless.cjs': `require('node:net').connect(${port}, '127.0.0.1').resume();\n`,
  });
  bench.model.add({ toolCalls: [bench.profile.tools.command(`'${process.execPath}' '${script}'`)] });
  const started = once(server, 'connection').then(([socket]: Socket[]) => {
    bench.defer(() => socket?.destroy());
    return { ended: new Promise((resolve) => socket?.on('error', resolve).on('close', resolve).resume()) };
  });
  return { started };
}

/** Waits until processes are gone. Nothing announces the end of another process's child, so this looks repeatedly. */
export async function untilGone(pids: number[]): Promise<void> {
  const states = (): Promise<string> =>
    new Promise((resolve, reject) => {
      // `ps` exits with 1 when it finds none.
      execFile('ps', ['-o', 'stat=', '-p', pids.join(',')], (error, out) =>
        error && error.code !== 1 ? reject(error) : resolve(out),
      );
    });
  for (let looks = 0; /^\s*[^Z\s]/m.test(await states()); looks++) {
    assert.ok(looks < 400, `The processes ${pids.join(', ')} did not end.`);
    await delay(50);
  }
}

/** Which of the fruits the model is shown with a prompt. */
export async function recalled({ model }: Bench, session: Session, prompt: string): Promise<string[]> {
  await complete(session, prompt);
  const shown = JSON.stringify(model.requests.at(-1)?.messages);
  return ['quince', 'medlar', 'sloe'].filter((fruit) => shown.includes(fruit));
}

/** Options that add to the bench's `env` and `providerOptions`, and do not replace them. */
export function merged({ options }: Bench, more: Partial<SessionOptions>): Partial<SessionOptions> {
  return {
    ...more,
    env: { ...options.env, ...more.env },
    providerOptions: { ...options.providerOptions, ...more.providerOptions },
  };
}

/** Runs commands in the workspace, where git has an author and the settings of the bench's home. Gives their output. */
export function inWorkspace({ cwd, home }: Bench, script: string): string {
  const git = 'git() { command git -c user.name=Tester -c user.email=tester@example.com -c color.ui=never "$@"; }';
  const env = { PATH: process.env.PATH, HOME: home };
  return execFileSync('sh', ['-ec', `${git}\n${script}`], { cwd, env, stdio: 'pipe', encoding: 'utf8' });
}
