import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { type Capabilities, capabilitiesOf } from '../../../adapters/index.js';
import {
  type Adapter,
  createRuntime,
  type PermissionMode,
  type Runtime,
  type Session,
  type SessionOptions,
  type Tool,
  tool,
} from '../../index.js';
import type { AgentProfile } from '../agent-profile.js';
import { agentProfile } from '../kinds/index.js';
import { type ModelRequest, type ScriptedModel, type ScriptedReply, startScriptedModel } from '../model/index.js';
import { offlineOptions } from '../offline.js';
import { furnishHome, furnishWorkspace, LIVED_IN_FOLDER } from './lived-in.js';
import { type ConformanceSubject, type Launch, SUBJECT, watched } from './subject.js';

/** What one case runs on: a real CLI, a scripted model and throwaway folders. */
export interface Bench {
  subject: ConformanceSubject;
  adapter: Adapter;
  capabilities: Capabilities;
  /** `read-only`, if the agent can be held to it. */
  narrowestMode: PermissionMode;
  profile: AgentProfile;
  model: ScriptedModel;
  runtime: Runtime;
  /** The options of `createRuntime` that let another host open the same store. */
  storage: { store: string; sealKey: string };
  options: SessionOptions;
  home: string;
  /** The workspace, a git repository. */
  cwd: string;
  outside: string;
  launches: Launch[];
  /** What the model says once the replies given to `model.add` are used up. */
  fallback: ScriptedReply | ((request: ModelRequest) => ScriptedReply);
  /** The calls of the runtime's two host tools, `ripeness` and `pick`, such as `pick sloe`. */
  toolCalls: string[];
  start(options?: Partial<SessionOptions>): Promise<Session>;
  /** Whether any request to the model has held this text. */
  modelSaw(text: string): boolean;
  /** Has something done when the case ends. */
  defer(cleanUp: () => unknown): void;
}

/** Runs a case on a new bench. It also fails if the agent tried to reach any host but the scripted model. */
export async function withBench(
  subject: ConformanceSubject,
  adapter: Adapter,
  run: (bench: Bench) => Promise<void>,
): Promise<void> {
  const cleanUps: (() => unknown)[] = [];
  try {
    const bench = await setUp(subject, adapter, (cleanUp) => void cleanUps.unshift(cleanUp));
    await run(bench);
    assert.deepEqual([...bench.model.failures, ...bench.model.outsideAttempts], []);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

async function setUp(subject: ConformanceSubject, adapter: Adapter, defer: Bench['defer']): Promise<Bench> {
  const { executable, executor, livedIn, profile = agentProfile(adapter.kind) } = subject;
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-')));
  // The agent of a killed host has a second to save its conversation, and over ssh no pid here shows when it is done.
  defer(() => rm(root, { recursive: true, force: true, maxRetries: 10 }));
  const base = livedIn ? join(root, LIVED_IN_FOLDER) : root;
  const [home, cwd, outside] = [join(base, 'home'), join(base, 'workspace'), join(base, 'outside')];
  for (const folder of [home, cwd, outside]) mkdirSync(folder, { recursive: true });
  execFileSync('git', ['init', '--quiet', cwd], { env: { PATH: process.env.PATH, HOME: home }, stdio: 'ignore' });

  const unknownModels = [profile.models.unknown, withoutProvider(profile.models.unknown)];
  const model = await startScriptedModel(
    (request) => (typeof bench.fallback === 'function' ? bench.fallback(request) : bench.fallback),
    { unknownModels },
  );
  defer(() => model.close());
  const launches: Launch[] = [];
  const toolCalls: string[] = [];
  const storage = { store: join(base, 'sessions.db'), sealKey: '0'.repeat(64) };
  const runtime = await createRuntime({
    ...storage,
    tools: hostTools(toolCalls),
    adapters: [watched(adapter, (launch) => launches.push(launch))],
  });
  defer(() => runtime.close());

  const capabilities = capabilitiesOf(adapter);
  const guarded = capabilities.permissions !== 'unsupported';
  const offline = offlineOptions(SUBJECT, { model, home, executable, profile });
  if (livedIn) {
    Object.assign(offline.env, furnishHome(home, model));
    profile.ownSettings?.(home, cwd);
    furnishWorkspace(cwd, home, profile);
  }
  const options: SessionOptions = {
    ...offline,
    cwd,
    // What a mode lets through has to show on disk.
    executor: executor?.type === 'sandbox' ? { ...executor, writable: [outside, join(cwd, '.git')] } : executor,
    permissions: guarded ? 'allow-reads' : 'allow-all',
  };
  const bench: Bench = {
    ...{ subject, adapter, profile, model, runtime, storage, options, home, cwd, outside, launches, defer },
    capabilities,
    toolCalls,
    narrowestMode: guarded ? 'read-only' : 'allow-all',
    fallback: 'Done.',
    start: (more) => runtime.startSession({ ...options, ...more }),
    modelSaw: (text) => model.requests.some((request) => JSON.stringify(request.body).includes(text)),
  };
  return bench;
}

/** The tools `ripeness` and `pick`, which note each call in `calls`. */
export function hostTools(calls: string[]): Record<string, Tool> {
  const fruitTool = (name: string, readOnly: boolean, verdict: string): Tool =>
    tool({
      description: `The ${name} of a fruit.`,
      input: z.object({ fruit: z.string() }),
      readOnly,
      run({ fruit }) {
        calls.push(`${name} ${fruit}`);
        if (fruit === 'stone') throw new Error('A stone is no fruit.');
        return `${fruit} is ${verdict}`;
      },
    });
  return { ripeness: fruitTool('ripeness', true, 'ripe'), pick: fruitTool('pick', false, 'picked') };
}

/** A model's name as its service gets it, where the agent takes `provider/model`. */
export function withoutProvider(model: string): string {
  return model.slice(model.indexOf('/') + 1);
}
