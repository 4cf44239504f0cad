import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import type { AgentHost } from '../../machines/adapter.js';
import type { Files } from '../../machines/process.js';
import type { PermissionMode } from '../../machines/requests.js';
import type { CodexOptions } from './options.js';
import type { Layer } from './replies.js';

type SandboxName = NonNullable<CodexOptions['sandbox']>;

/** The ids of the permission profiles that stand for each sandbox, and the definitions of those that are ours. */
interface Profiles {
  ids: Record<SandboxName, string>;
  definitions?: object;
}

/** What makes a mode hold, as the parameters of a thread or a turn. */
export interface Policy {
  approvalPolicy: NonNullable<CodexOptions['approvalPolicy']>;
  /** Any other reviewer is a model, which would answer in our place. */
  approvalsReviewer: 'user';
  permissions: string;
}

const BUILT_IN: Profiles['ids'] = {
  'read-only': ':read-only',
  'workspace-write': ':workspace',
  'danger-full-access': ':danger-full-access',
};

/**
 * Below `allow-all`, commands run unasked only in a sandbox that can do nothing but read, and every patch asks. With no
 * sandbox everything asks, whatever the caller's policy: a sub-agent or a script keeps it into later, narrower turns.
 */
export function policyFor(mode: PermissionMode, options: CodexOptions, { ids }: Profiles): Policy {
  const unconfined = mode === 'allow-all' && options.sandbox === undefined;
  return {
    approvalPolicy: unconfined ? 'untrusted' : (options.approvalPolicy ?? 'on-request'),
    approvalsReviewer: 'user',
    permissions: ids[options.sandbox ?? (unconfined ? 'danger-full-access' : 'read-only')],
  };
}

/**
 * A command that matches an allow rule leaves the sandbox unasked, and the app server cannot skip rule files. It stays
 * inside if the profile denies reading some path, so where there are rules, ours deny an empty folder.
 */
export async function chooseProfiles(layers: Layer[], host: AgentHost): Promise<Profiles> {
  const files = (await Promise.all(layers.map((layer) => ruleFilesOf(host.files, layer)))).flat();
  if (files.length === 0) return { ids: BUILT_IN };
  const message =
    `Codex cannot be told to skip ${files.join(', ')}. In a sandbox, a command that a rule allows therefore stays ` +
    'confined, and an approved command has no network until that is approved too.';
  host.emit({ type: 'warning', data: { code: 'rules_confined', message } });

  const filesystem = { [await host.tempDir()]: 'deny' };
  // Settings that had the same id would be merged in.
  const [reading, writing] = [`reins-${randomUUID()}`, `reins-${randomUUID()}`];
  return {
    ids: { ...BUILT_IN, 'read-only': reading, 'workspace-write': writing },
    definitions: {
      [reading]: { extends: BUILT_IN['read-only'], filesystem },
      [writing]: { extends: BUILT_IN['workspace-write'], filesystem },
    },
  };
}

async function ruleFilesOf(files: Files, { name: { file, dotCodexFolder } }: Layer): Promise<string[]> {
  const folder = dotCodexFolder ?? (file && dirname(file));
  if (!folder) return [];
  // A folder that cannot be listed gives Codex no rules either.
  const names = await files.list(join(folder, 'rules'));
  return names.filter((name) => name.endsWith('.rules')).map((name) => join(folder, 'rules', name));
}
