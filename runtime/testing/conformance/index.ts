import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { capabilitiesOf } from '../../../adapters/index.js';
import { agentProfile } from '../kinds/index.js';
import { withBench } from './bench.js';
import { BUDGET_CASES } from './budget-cases.js';
import { CACHE_CASES } from './cache-cases.js';
import { CONVERSATION_CASES } from './conversation-cases.js';
import { DELEGATION_CASES } from './delegation-cases.js';
import { EXPOSURE_CASES } from './exposure-cases.js';
import { FAILURE_CASES } from './failure-cases.js';
import { FLOW_CASES } from './flow-cases.js';
import { LIVED_IN_CASES } from './lived-in-cases.js';
import { OUTPUT_CASES } from './output-cases.js';
import { PERMISSION_CASES } from './permission-cases.js';
import { RECOVERY_CASES } from './recovery-cases.js';
import { REWIND_CASES } from './rewind-cases.js';
import { RULE_CASES } from './rule-cases.js';
import { SAVED_OUTPUT_CASES } from './saved-output-cases.js';
import { SECRECY_CASES } from './secrecy-cases.js';
import { STOPPING_CASES } from './stopping-cases.js';
import { type ConformanceSubject, loadAdapter } from './subject.js';
import { TOOL_CASES } from './tool-cases.js';
import { TRAVEL_CASES } from './travel-cases.js';
import { UNATTENDED_CASES } from './unattended-cases.js';
import { WORKTREE_CASES } from './worktree-cases.js';

export type { ConformanceSubject };

/** A test for any runner: `run` rejects if it fails. */
export interface ConformanceTest {
  name: string;
  /** True if a program that it needs is not installed. Its `name` then says which, and `run` does nothing. */
  skip?: boolean;
  run(): Promise<void>;
}

const CASES = [
  ...CONVERSATION_CASES,
  ...PERMISSION_CASES,
  ...RULE_CASES,
  ...EXPOSURE_CASES,
  ...SAVED_OUTPUT_CASES,
  ...UNATTENDED_CASES,
  ...STOPPING_CASES,
  ...FAILURE_CASES,
  ...OUTPUT_CASES,
  ...TOOL_CASES,
  ...CACHE_CASES,
  ...FLOW_CASES,
  ...REWIND_CASES,
  ...DELEGATION_CASES,
  ...BUDGET_CASES,
  ...RECOVERY_CASES,
  ...TRAVEL_CASES,
  ...SECRECY_CASES,
  ...WORKTREE_CASES,
];

/** The tests that every kind of agent passes, on its real program and the scripted model. They need `git` and `ps`. */
export async function conformanceTests(subject: ConformanceSubject): Promise<ConformanceTest[]> {
  const adapter = await loadAdapter(subject.adapter);
  const declared = Object.entries(capabilitiesOf(adapter)).flatMap(([name, level]) =>
    level === 'unsupported' ? [] : name,
  );
  const { profile = agentProfile(adapter.kind) } = subject;
  const cases = [...CASES, ...(subject.livedIn ? LIVED_IN_CASES : [])].filter(
    ({ confirms, needs, fits }) =>
      [confirms, needs].every((name) => !name || declared.includes(name)) && (fits?.(profile) ?? true),
  );
  const unconfirmed = declared.filter((name) => !cases.some(({ confirms }) => confirms === name));
  return [
    {
      name: 'every capability that the adapter declares has a test below',
      run: async () => assert.deepEqual(unconfirmed, []),
    },
    ...cases.map(({ name, programs = [], run }) => {
      const missing = programs.filter((program) => spawnSync('sh', ['-c', `command -v ${program}`]).status !== 0);
      if (missing.length === 0) return { name, run: () => withBench(subject, adapter, run) };
      return { name: `${name} (skipped without ${missing.join(' and ')})`, skip: true, run: async () => {} };
    }),
  ];
}
