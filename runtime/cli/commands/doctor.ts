import type { Command } from 'commander';
import type { Billing, Diagnosis, ErrorInfo } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { reword } from '../report-error.js';
import { type Screen, type Span, type Style, wrap } from '../screen.js';
import { jsonLine } from '../terminal-text.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, authOption, checkAuth, define, jsonOption } from './define.js';

interface Flags extends CommonFlags {
  auth?: 'subscription' | 'inherit';
}

/** A diagnosis, and how the agent would be billed under `--auth inherit` where only that lets it start. */
type Finding = Diagnosis & { withInherit?: Billing };

const ROUTES: Record<Billing['route'], string> = {
  subscription: 'your subscription',
  api: 'pay as you go',
  unknown: 'unknown',
  none: 'none until this is fixed',
};

const LOGINS: Record<Diagnosis['login'], string> = { found: 'found', missing: 'not logged in', unknown: 'unknown' };
const LABEL_WIDTH = 11;

const ABOUT: About = {
  summary: 'check which agents are ready, and how they would be billed',
  description:
    'Check each kind and each stored agent: its version, its login, how it would be billed, and what to fix. ' +
    'It makes no model call, so it cannot tell whether a key that it finds is still valid.',
  examples: ['reins doctor', 'reins doctor claude --auth inherit', 'reins doctor --json'],
  exitCodes: `Exit codes:
  ${EXIT.completed}    every named agent is ready; with none named, at least one is
  ${EXIT.failed}    otherwise`,
};

/** Adds `reins doctor`. */
export function addDoctorCommand(program: Command): void {
  define(program, 'doctor [agents...]', ABOUT, [authOption(), jsonOption('write a JSON array')])
    .hook('preAction', checkAuth)
    .action((names: string[], flags: Flags) => withRuntime(flags, (context) => doctor(context, names, flags)));
}

async function doctor(context: Context, named: string[], { auth, json }: Flags): Promise<number> {
  const { runtime, screen } = context;
  const kinds = runtime.agents.kinds().flatMap(({ kind, program }) => (program ? kind : []));
  const names = named.length > 0 ? named : [...kinds, ...(await runtime.agents.list()).map(({ name }) => name)];
  const findings: Finding[] = [];
  // One at a time: agents are heavy, and on a small machine they would time each other out.
  for (const name of names) {
    const finding = await screen.during(`Checking ${name}`, examine(context, name, auth));
    if (!json) printFinding(screen, finding, findings.length === 0);
    findings.push(finding);
  }
  const ready = findings.filter(({ problem }) => !problem).length;
  if (json) screen.write(jsonLine(findings));
  else if (findings.length > 1) screen.print([`\n${ready} of ${findings.length} can start.`]);
  return ready >= Math.max(1, named.length) ? EXIT.completed : EXIT.failed;
}

async function examine({ runtime, stop }: Context, agent: string, auth: Flags['auth']): Promise<Finding> {
  const diagnosis = await runtime.diagnose({ agent, auth, signal: stop.cancel });
  if (diagnosis.auth !== 'subscription' || !isAboutLogin(diagnosis.problem)) return diagnosis;
  const other = await runtime.diagnose({ agent, auth: 'inherit', signal: stop.cancel });
  return other.problem ? diagnosis : { ...diagnosis, withInherit: other.billing };
}

function isAboutLogin(problem: ErrorInfo | undefined): boolean {
  return problem?.code === 'auth' || problem?.code === 'billing_route';
}

function printFinding(screen: Screen, finding: Finding, isFirst: boolean): void {
  const { agent, label, installed, login, billing, problem, fix, withInherit } = finding;
  screen.print(
    [isFirst ? '' : '\n'],
    markOf(finding),
    [` ${agent}`, 'bold'],
    [label === agent ? '' : `  ${label}`, 'dim'],
  );
  const field = (name: string, text: string, style?: Style): void => {
    // A command stays on one line, so that it can be copied.
    const lines = wrap(text, name === 'Fix' ? Number.POSITIVE_INFINITY : screen.width - LABEL_WIDTH);
    screen.print(
      [`  ${name}`.padEnd(LABEL_WIDTH), 'dim'],
      [lines.replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`), style],
    );
  };
  field('Version', describeVersion(finding), finding.untested ? 'yellow' : undefined);
  if (installed !== false) {
    field('Login', LOGINS[login]);
    field('Billing', describeBilling(billing));
  }
  const isSaid = installed === false || (login === 'missing' && fix !== undefined);
  if (problem && !isSaid) field('Problem', reword(problem.message));
  if (fix) field('Fix', `$ ${fix}`, 'cyan');
  if (withInherit) field('Or', `use --auth inherit · billing: ${describeBilling(withInherit)}`);
}

function describeVersion({ installed, version, tested, untested }: Diagnosis): string {
  if (untested === false) return `${version}, as tested`;
  const found = installed === false ? 'not installed' : untested ? `${version}, untested` : (version ?? 'unknown');
  return tested ? `${found} (tested with ${tested})` : found;
}

function markOf({ problem, installed, login }: Diagnosis): Span {
  if (problem) return installed === false ? ['-', 'dim'] : ['✗', 'red'];
  return login === 'found' ? ['✓', 'green'] : ['?', 'yellow'];
}

function describeBilling({ route, source }: Billing): string {
  return source ? `${ROUTES[route]} (${source})` : ROUTES[route];
}
