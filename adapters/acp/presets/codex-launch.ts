import type { AgentHost, Conversation } from '../../../machines/contract/index.js';
import { buildEnvironment } from '../../codex/environment.js';
import { openCodex } from '../../codex/open.js';
import { pickVariables } from '../../shared/environment.js';
import { failuresOf } from '../../shared/failures.js';
import { jsonLines } from '../../shared/json-lines.js';
import { lacking } from '../../shared/missing-features.js';
import { commandOf, type PresetSettings } from '../options.js';
import type { Launch } from '../preset.js';
import { CodexCalls } from './codex-calls.js';
import { openPipes } from './codex-pipes.js';
import { Relay } from './codex-relay.js';
import { CODEX_ACP } from './programs.js';

// Left to start Codex itself, codex-acp trusts the workspace, takes no permission profile of a client's, calls a model of
// its own for a title, and reports a failed turn as an answer. So we start its copy of Codex as the kind `codex` would,
// and give it a `CODEX_PATH` that leads there through a relay.

/** Starts Codex and loads its thread, and prepares codex-acp to use that. */
export async function prepareCodex(settings: PresetSettings, host: AgentHost): Promise<Launch> {
  const command = commandOf(settings) ?? CODEX_ACP.command;
  const { args } = settings.providerOptions;
  const native = { ...settings, providerOptions: { config: { 'agents.enabled': false } } };
  const calls = new CodexCalls();
  let conversation: Conversation | undefined;
  const { endDiagnosis } = host;
  const codex = await openCodex(native, {
    ...host,
    // A diagnosis is of codex-acp's version, and not of Codex's.
    endDiagnosis: endDiagnosis && ((billing) => endDiagnosis(billing)),
    spawn: (spec) =>
      host.spawn({ ...spec, command, args: [...args, 'cli', ...spec.args], installHint: CODEX_ACP.install }),
    identify(loaded) {
      conversation = loaded;
    },
    callTool: async (call) => {
      await calls.announced(call.toolCallId);
      return host.callTool(call);
    },
  }).catch((error: Error) => {
    // Without that command, it is codex-acp itself that gets Codex's handshake.
    throw /refused initialize: Invalid params/.test(error.message) ? lacking(CODEX_ACP, 'the command cli') : error;
  });
  const { nativeId, state } = conversation as Conversation;
  // A write fails only when the pipes are gone, which they report.
  const relay: Relay = new Relay((line) => pipes.write(line).catch(() => {}), codex, nativeId, calls);
  const pipes = await openPipes(
    host,
    jsonLines((frame) => relay.rpc.receive(frame), host.emit),
  );
  return {
    command,
    args,
    // Its log would hold all that it is told.
    env: {
      ...pickVariables(buildEnvironment(native), (name) => name !== 'APP_SERVER_LOGS'),
      CODEX_PATH: pipes.program,
    },
    dialect: {
      label: 'Codex',
      failure: failuresOf('codex login'),
      describe: (call) => calls.describe(call),
      repliesLast: true,
      steers: true,
    },
    branch: nativeId,
    state: state as object,
    sideChannel: relay,
  };
}
