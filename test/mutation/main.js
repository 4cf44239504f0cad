// Breaks the charts in every mechanical way, and fails unless a test notices each break or it is listed as equivalent.
// `--sample N` tries N mutants, chosen by `--seed`. `--only PATTERN` tries those whose names match.
import { createHash } from 'node:crypto';
import { register } from 'node:module';
import { parseArgs } from 'node:util';
import { journalMachine, turnMachine } from 'agent-reins/machines';
import { chartProofs, wiredSession } from '../../dist/bundle/internals.js';
import { EQUIVALENTS } from './equivalents.js';
import { instrument } from './mutants.js';
import { provedMachine } from './proof.js';

const LEAST_KILLED = 0.95;

const text = { type: 'string' };
const { sample, seed = '1', only = '' } = parseArgs({ options: { sample: text, seed: text, only: text } }).values;

register('./vitest-hook.js', import.meta.url);
const { killerOf, learn } = await import('./killers.js');

// The queue runs the bare turn machine to end the turns that wait.
const loneCharts = Object.values(chartProofs).map(({ machine }) => machine);
const all = instrument([wiredSession, journalMachine, turnMachine, provedMachine, ...loneCharts]);
const rank = ({ name }) => createHash('sha256').update(`${seed} ${name}`).digest('hex');
const matching = all.filter(({ name }) => new RegExp(only).test(name));
const chosen = sample ? matching.sort((a, b) => rank(a).localeCompare(rank(b))).slice(0, Number(sample)) : matching;

const faults = [...EQUIVALENTS.keys()]
  .filter((name) => !all.some((mutant) => mutant.name === name))
  .map((name) => `Listed as equivalent, but there is no such mutant: ${name}`);
if (chosen.length === 0) faults.push('No mutant was chosen.');
const counts = { invariants: 0, 'written tests': 0, 'wiring tests': 0, equivalent: 0, survived: 0 };

if (chosen.some(({ chart }) => !(chart in chartProofs))) await learn();
for (const mutant of chosen) {
  const start = performance.now();
  const killer = await killerOf(mutant);
  const reason = EQUIVALENTS.get(mutant.name);
  const verdict = killer?.by ?? (reason ? 'equivalent' : 'survived');
  counts[verdict]++;
  console.log(
    `${verdict}: ${mutant.name} (${Math.round(performance.now() - start)} ms)\n  ${(killer?.why ?? reason ?? 'Nothing notices it.').split('\n')[0]}`,
  );
  if (verdict === 'survived') faults.push(`Needs a test, or a reason in equivalents.js: ${mutant.name}`);
  if (killer && reason) faults.push(`Listed as equivalent, but killed: ${mutant.name}`);
}

// Every other mutant must die, so the list alone gives the share, even in a sample.
if (1 - EQUIVALENTS.size / all.length < LEAST_KILLED)
  faults.push('More than 5% of the mutants are listed as equivalent.');
console.log(`\n${chosen.length} of ${all.length} mutants:`, counts);
for (const fault of faults) console.error(fault);
// A test that a mutant broke may have left a timer running.
process.exit(faults.length > 0 ? 1 : 0);
