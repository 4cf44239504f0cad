import {
  type AgentSettings,
  type Billing,
  type ListedRule,
  type PermissionMode,
  type ProcessHost,
  type ProcessSpec,
  ReinsError,
  restrictionsIn,
} from '../../../machines/contract/index.js';
import { billingOf, checkAccount, checkLoadedSettings } from '../../claude/billing-guard.js';
import { ControlChannel } from '../../claude/channel.js';
import { fullNamesIn, Handshake, parseFrame, SettingsReport } from '../../claude/frames.js';
import { SETTINGS_BY_STDIN } from '../../claude/launch.js';
import { parseJsonObject } from '../../shared/json-lines.js';
import { asLack } from '../../shared/missing-features.js';
import { refuseRules } from '../../shared/rules.js';
import { CLAUDE_ACP } from './programs.js';

/** A Claude Code that shakes hands and does nothing else: no prompt follows, and no hook or server runs. */
const PROBE = [
  '--cli',
  '--print',
  '--verbose',
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--no-session-persistence',
  '--strict-mcp-config',
  ...SETTINGS_BY_STDIN,
];

/**
 * Starts the adapter's own Claude Code with a session's environment and settings. The result waits for its handshake,
 * and refuses a missing credential or another than `auth` says. The adapter's `auth/status` will not do: it reports no
 * route, and may describe settings that the session does not load. Nor does the adapter tell of managed ask rules.
 */
export async function startGuard(
  host: ProcessHost,
  program: Omit<ProcessSpec, 'onLine'>,
  session: AgentSettings,
  { flags, settings }: { flags: string[]; settings: object },
): Promise<() => Promise<{ billing: Billing; report: SettingsReport; fullNames: Map<string, string | undefined> }>> {
  const channel = new ControlChannel((line) => probe.write(line));
  const probe = await host.spawn({
    ...program,
    args: [...program.args, ...PROBE, ...flags],
    onLine(line) {
      const frame = parseFrame(parseJsonObject(line));
      if (frame?.type === 'control_response') channel.receive(frame.response);
    },
  });
  void probe.ended.then((error) => channel.fail(asLack(CLAUDE_ACP, error)));

  const quiet = { ...settings, disableAllHooks: true, disableClaudeAiConnectors: true };
  const initialized = channel.exchange({ subtype: 'initialize', settings: quiet });
  // If the start fails for another reason, nobody waits for this.
  initialized.catch(() => {});

  return async () => {
    const handshake = Handshake.safeParse((await initialized).response).data;
    const report = SettingsReport.safeParse(await channel.request({ subtype: 'get_settings' })).data;
    await probe.close();
    if (!handshake || !report) {
      throw new ReinsError('protocol', `Claude Code did not report its credential. Run: ${program.installHint}`);
    }
    checkLoadedSettings(session.auth, report);
    checkAccount(session, handshake.account);
    return { billing: billingOf(handshake.account), report, fullNames: fullNamesIn(handshake) };
  };
}

/** Refuses a mode or a rule that rests on our ask rule, where the organisation has Claude Code ignore that rule. */
export function checkModeHolds({ sources }: SettingsReport, mode: PermissionMode, rules: readonly ListedRule[]): void {
  const isIgnored = sources.some(
    ({ source, settings }) => source === 'policySettings' && settings.allowManagedPermissionRulesOnly,
  );
  if (isIgnored)
    refuseRules(
      restrictionsIn(rules),
      "Claude Code's managed settings set allowManagedPermissionRulesOnly. Use the agent 'claude'",
    );
  if (!isIgnored || mode === 'allow-all') return;
  const cause = `Claude Code's managed settings set allowManagedPermissionRulesOnly, so "${mode}" would not hold over ACP`;
  throw new ReinsError('unsupported', `${cause}. Use the agent 'claude', or allow-all.`);
}
