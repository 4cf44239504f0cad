import { fileURLToPath } from 'node:url';
import type { Program } from '../../machines/adapter.js';
import type { ModelName } from './model-name.js';
import type { PiSettings } from './options.js';

/** The permission modes rest on how this release's tools resolve a path. */
export const PI: Program = {
  label: 'Pi',
  tested: '1.11.0',
  minimum: '1.11.0',
  install: 'npm install -g @earendil-works/pi-coding-agent',
};

/** What one launch runs on, beside the session's settings. */
export interface LaunchPlan {
  nativeId: string;
  sessionDir: string;
  model?: ModelName;
  thinking?: string;
  /** A file with text for the system prompt. */
  promptFile?: string;
}

/** By default Pi lists and searches with commands, which the narrower modes do not run. */
const SEARCH_TOOLS = ['+grep', '+find', '+ls'];

/** The command line of a session. */
export function buildArguments({ trustWorkspace, providerOptions }: PiSettings, plan: LaunchPlan): string[] {
  const { tools = SEARCH_TOOLS, excludeTools, extensions, ephemeral, offline } = providerOptions;
  return [
    ...flag('mode', 'rpc'),
    // Pi follows an instructions file that is a link to anywhere.
    ...(trustWorkspace ? ['--approve'] : ['--no-approve', '--no-extensions', '--no-context-files']),
    '--no-skills',
    '--no-prompt-templates',
    '--no-themes',
    ...[ownExtension('early-dialogs'), ...extensions, ownExtension('main')].flatMap((path) => flag('extension', path)),
    ...flag('session-id', plan.nativeId),
    // Without this flag Pi takes the folder from the repository's settings, trusted or not.
    ...(ephemeral ? ['--no-session'] : flag('session-dir', plan.sessionDir)),
    ...flag('provider', plan.model?.provider),
    ...flag('model', plan.model?.id),
    ...flag('thinking', plan.thinking),
    ...flag('append-system-prompt', plan.promptFile),
    ...(tools.length > 0 ? flag('tools', tools.join(',')) : ['--no-tools']),
    ...flag('exclude-tools', excludeTools.join(',')),
    ...(offline ? ['--offline'] : []),
  ];
}

function ownExtension(name: string): string {
  return fileURLToPath(new URL(`extension/${name}.js`, import.meta.url));
}

function flag(name: string, value: string | undefined): string[] {
  return value ? [`--${name}`, value] : [];
}
