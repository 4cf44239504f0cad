import { quote } from '../../adapters/executors/shell-words.js';
import { checkVersion, printedBy, versionIn } from '../../adapters/shared/version.js';
import type { Adapter, AgentHost, AgentSettings, Billing, ErrorInfo, Program } from '../../machines/contract/index.js';
import { ReinsError } from '../../machines/contract/index.js';
import { queryAgent } from '../core/agent/query-agent.js';
import { defined } from '../core/options/parse.js';
import type { SessionOptions } from '../core/options/session-options.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { KindInfo } from './agents.js';

/** Whether an agent could start with some options, and who would pay. It holds no secret. */
export interface Diagnosis {
  agent: string;
  kind: string;
  label: string;
  /** Absent if the check did not get as far as the program. */
  installed?: boolean;
  version?: string;
  /** The version that the adapter's tests run on. */
  tested?: string;
  /** Whether it has a version that none of those tests runs on. It may well work. */
  untested?: boolean;
  /** The sort of credential that the options ask for. */
  auth?: KindInfo['defaultAuth'];
  /** `found` says that there is a credential. Only a model call could tell whether it is still valid. */
  login: 'found' | 'missing' | 'unknown';
  billing: Billing;
  /** What a start would fail with. Absent: it is ready. */
  problem?: ErrorInfo;
  /** The shell command that mends the problem, where there is one. */
  fix?: string;
}

/** What a launch has shown so far. */
type Seen = Pick<Diagnosis, 'installed' | 'version' | 'auth'> & { billing?: Billing; ownHome?: string };

/** Takes an agent through the checks of a start, and stops it short of a conversation. */
export async function diagnose(sessions: LiveSessions, options: SessionOptions): Promise<Diagnosis> {
  const adapter = await sessions.adapterOf(options.agent, undefined);
  const { kind, program } = adapter;
  const signals = [sessions.closing, options.signal];
  const seen: Seen = {};
  let problem: ReinsError | undefined;
  try {
    const config = await sessions.configOf(options);
    const { auth } = config.options;
    seen.auth = (typeof auth === 'string' ? auth : Object.keys(auth)[0]) as Diagnosis['auth'];
    const examined = { ...config, adapter: examining(adapter, seen) };
    await queryAgent(examined, sessions.services, { signals, task: 'start', ask: async () => {} });
  } catch (error) {
    if (signals.some((signal) => signal?.aborted)) throw error;
    if (!seen.billing) problem = ReinsError.wrap(error, 'launch_failed', 'The agent could not start');
  }
  const { installed = problem?.code === 'not_installed' ? false : undefined, version, auth, billing } = seen;
  const login = billing?.source ? 'found' : problem?.code === 'auth' ? 'missing' : 'unknown';
  return defined({
    ...{ agent: options.agent, kind, label: program?.label ?? kind, installed, version, tested: program?.tested },
    untested: program && version ? ![program.tested, ...(program.alsoTested ?? [])].includes(version) : undefined,
    auth,
    login,
    billing: billing ?? { route: problem ? 'none' : 'unknown' },
    problem: problem?.toJSON(),
    fix: fixFor(problem, adapter, seen),
  });
}

/** The adapter, with an `open` that notes what it finds. */
function examining(adapter: Adapter, seen: Seen): Adapter {
  return {
    ...adapter,
    check: adapter.check?.bind(adapter),
    async open(settings, host) {
      seen.ownHome = settings.env.HOME;
      if (adapter.program) {
        Object.assign(seen, { version: await askVersion(adapter.program, settings, host), installed: true });
        checkVersion(adapter.program, seen.version);
      }
      const endDiagnosis = (billing: Billing, version = seen.version): never => {
        Object.assign(seen, { installed: true, version, billing: defined(billing) });
        throw new ReinsError('cancelled', 'The diagnosis is complete.');
      };
      const connection = await adapter.open(settings, { ...host, endDiagnosis });
      seen.installed = true;
      return connection;
    },
  };
}

async function askVersion(program: Program, settings: AgentSettings, host: AgentHost): Promise<string | undefined> {
  const lines = await printedBy(host, {
    command: settings.executable ?? program.command,
    args: ['--version'],
    env: { ...settings.inheritedEnv, ...settings.env },
    installHint: program.install,
  });
  return versionIn(lines, program);
}

function fixFor(
  problem: ReinsError | undefined,
  { program, home }: Adapter,
  { auth, ownHome }: Seen,
): string | undefined {
  if (problem?.code === 'not_installed') return program?.install;
  if (problem?.code !== 'auth' || !home?.login || (auth !== 'subscription' && auth !== 'inherit')) return undefined;
  return `${ownHome ? `HOME=${quote(ownHome)} ` : ''}${home.login.command}`;
}
