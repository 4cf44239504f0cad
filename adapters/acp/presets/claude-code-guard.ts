import type { Auth, Billing } from '../../../machines/adapter.js';
import { ReinsError } from '../../../machines/errors.js';
import type { ProcessHost, ProcessSpec } from '../../../machines/process.js';
import { billingOf, checkAccount, checkLoadedSettings } from '../../claude/billing-guard.js';
import { ControlChannel } from '../../claude/control-channel.js';
import { Handshake, parseFrame, SettingsReport } from '../../claude/frames.js';
import { parseJsonObject } from '../../json-lines.js';

/** A Claude Code that shakes hands and does nothing else: no prompt follows, and no hook or server runs. */
const PROBE = [
  '--cli',
  '--print',
  '--verbose',
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--no-session-persistence',
  '--strict-mcp-config',
  '--settings={"disableAllHooks":true,"disableClaudeAiConnectors":true}',
];

/**
 * Starts the adapter's own Claude Code with a session's environment and settings. The result waits for its handshake,
 * and refuses a missing credential or another than `auth` says. The adapter's `auth/status` will not do: it reports no
 * route, and may describe settings that the session does not load.
 */
export async function startGuard(
  host: ProcessHost,
  program: Omit<ProcessSpec, 'onLine'>,
  auth: Auth,
  settingSources: string[],
): Promise<() => Promise<Billing>> {
  const channel = new ControlChannel((line) => probe.write(line));
  const probe = await host.spawn({
    ...program,
    args: [...program.args, ...PROBE, `--setting-sources=${settingSources.join()}`],
    onLine(line) {
      const frame = parseFrame(parseJsonObject(line));
      if (frame?.type === 'control_response') channel.receive(frame.response);
    },
  });
  void probe.ended.then((error) => channel.fail(error));

  return async () => {
    const handshake = Handshake.safeParse(await channel.request({ subtype: 'initialize' })).data;
    const report = SettingsReport.safeParse(await channel.request({ subtype: 'get_settings' })).data;
    await probe.close();
    if (!handshake || !report) {
      throw new ReinsError('protocol', `Claude Code did not report its credential. Run: ${program.installHint}`);
    }
    checkLoadedSettings(auth, report);
    checkAccount(auth, handshake.account);
    return billingOf(handshake.account);
  };
}
