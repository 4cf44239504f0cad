import { isAbsolute, resolve, sep } from 'node:path';
import { z } from 'zod';
import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';
import { requirePorts } from '../executors/ports.js';

/** The schema of a preset's `providerOptions`. */
export const presetOptions = z.strictObject({
  /**
   * The program to run, as a path or as a name on the `PATH`. The `executable` option outranks it.
   * Default: the preset's.
   */
  command: z.string().min(1).optional(),
  /** The program's arguments. A preset adds its own after them. Default: none of yours. */
  args: z.array(z.string()).default([]),
});

/** The schema of the `providerOptions` of the kind `acp`. */
export const acpOptions = presetOptions.extend({
  /**
   * Whether to take the agent's word that it asks before it acts. Without this, any mode but `allow-all` fails with
   * `unsupported`. Default: `false`.
   */
  trustToAsk: z.boolean().default(false),
  /** The id of the agent's own mode to work in, such as the one in which it asks. Default: the agent's choice. */
  mode: z.string().min(1).optional(),
  /**
   * Whether Reins serves `fs/read_text_file` and `fs/write_text_file` for the workspace's text files. Gemini CLI cannot
   * create a file with this on. Default: `true`.
   */
  serveFiles: z.boolean().default(true),
});

/** The `providerOptions` of an ACP preset, such as `acp:gemini`. */
export type AcpPresetOptions = z.input<typeof presetOptions>;

/** The `providerOptions` of the kind `acp`, which runs any ACP program. */
export type AcpProviderOptions = z.input<typeof acpOptions>;

/** A preset's native settings, with their defaults filled in. */
export type PresetOptions = z.output<typeof presetOptions>;

/** The settings of a preset's session. */
export type PresetSettings = AgentSettings<PresetOptions>;

/** Refuses what an agent on another machine cannot be given. */
export function checkPlace(settings: PresetSettings): void {
  const { tools, ports, providerOptions } = settings;
  if (tools.length > 0) requirePorts(settings, 'The "tools" option of an ACP agent');
  const { command = '' } = providerOptions;
  if (ports !== 'shared' && command.includes(sep) && !isAbsolute(command)) {
    throw new ReinsError(
      'invalid_options',
      'On another machine, providerOptions.command is a name or an absolute path.',
    );
  }
}

/** The program that the caller chose, if any. A relative path is the host's: the workspace must not supply it. */
export function commandOf({ executable, providerOptions }: PresetSettings): string | undefined {
  const command = executable ?? providerOptions.command;
  return command?.includes(sep) ? resolve(command) : command;
}
