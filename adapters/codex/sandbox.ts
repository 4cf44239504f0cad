import { randomUUID } from 'node:crypto';
import { type PermissionMode, ReinsError } from '../../machines/contract/index.js';
import type { CodexOptions } from './options.js';
import type { Entry } from './owner-settings.js';
import type { Requirements } from './replies.js';

type SandboxName = NonNullable<CodexOptions['sandbox']>;
type ApprovalPolicy = NonNullable<CodexOptions['approvalPolicy']>;

/** The ids of the permission profiles that stand for each sandbox, and the definitions of those that are ours. */
export interface Profiles {
  ids: Record<SandboxName, string>;
  definitions: Record<string, object>;
}

/** What makes a mode hold, as the parameters of a thread or a turn. */
export interface Policy {
  approvalPolicy: ApprovalPolicy;
  /** Any other reviewer is a model, which would answer in our place. */
  approvalsReviewer: 'user';
  permissions: string;
}

/** What a command in the sandbox sees beside the system and the workspace. */
export interface View {
  readable: readonly string[];
  /** Real paths that lie in what is readable, and must not be. */
  closed: readonly string[];
  /** Those that may come to exist. Closed by name, each would be an empty file while an approved command runs. */
  missing: readonly string[];
  /** What the owner's own profile denies, in any mode. */
  denied: readonly Entry[];
  /** The folder for temporary files under `workspace-write`. */
  scratch: string;
}

const FULL_ACCESS = ':danger-full-access';

/**
 * In each folder that is named as writable, Codex mounts these read-only unless they are named too. For that it has to
 * create them, which in `/` fails every command. The workspace is not named beside `/`, so that its `.git` stays writable.
 */
const PROTECTED_IN_ROOT = ['/.git', '/.agents', '/.codex', '/.aws'];

/**
 * Below `allow-all`, commands run unasked only in a sandbox that can do nothing but read, and every patch asks. With no
 * sandbox everything asks, whatever the caller's policy: a sub-agent or a script keeps it into later, narrower turns.
 */
export function policyFor(mode: PermissionMode, options: CodexOptions, { ids }: Profiles, org: Requirements): Policy {
  const allows = (policy: ApprovalPolicy): boolean => org.allowedApprovalPolicies?.includes(policy) ?? true;
  const unconfined = mode === 'allow-all' && options.sandbox === undefined && allows('untrusted');
  const usual = (['on-request', 'untrusted', 'never'] as const).find(allows) ?? 'on-request';
  return {
    approvalPolicy: unconfined || !allowsOwnProfiles(org) ? 'untrusted' : (options.approvalPolicy ?? usual),
    approvalsReviewer: 'user',
    permissions: ids[options.sandbox ?? (unconfined ? 'danger-full-access' : 'read-only')],
  };
}

/** An organisation that lists its profiles leaves none that confines reads, so there every command asks. */
export function allowsOwnProfiles({ allowedPermissionProfiles }: Requirements): boolean {
  return !allowedPermissionProfiles;
}

/** The profiles of a session. For full access, that is the widest that the organisation and the owner allow. */
export function defineProfiles(view: View, options: CodexOptions, org: Requirements): Profiles {
  const allows = (name: SandboxName): boolean => org.allowedSandboxModes?.includes(name) ?? true;
  const { ids, definitions } = allowsOwnProfiles(org) ? ownProfiles(view) : listedProfiles(org);
  const writing = allows('workspace-write') ? ids.wide : ids.reading;
  if (options.sandbox && !allows(options.sandbox)) {
    const cause = `Codex's managed settings forbid providerOptions.sandbox "${options.sandbox}"`;
    throw new ReinsError('invalid_options', `${cause}. Remove it.`);
  }
  return {
    definitions,
    ids: {
      'read-only': ids.reading,
      'workspace-write': ids.writing,
      'danger-full-access': allows('danger-full-access') ? ids.full : writing,
    },
  };
}

/** Profiles from the narrowest to the widest. `wide` writes in the workspace, and reads anywhere. */
interface ProfileSet {
  ids: Record<'reading' | 'writing' | 'wide' | 'full', string>;
  definitions: Profiles['definitions'];
}

function ownProfiles({ readable, closed, missing, denied, scratch }: View): ProfileSet {
  // In this form, a path is no pattern.
  const exactly = (base: string): Entry => ({ base, below: '.' });
  const confined = (workspace: 'read' | 'write'): object => ({
    filesystem: filesystemOf([
      ['read', [{ base: ':minimal' }, ...readable.map(exactly)]],
      [workspace, [':workspace_roots', scratch].map(exactly)],
      ['deny', [...closed.map(exactly), ...missing.map((base) => ({ base, below: '**' })), ...denied]],
    ]),
  });
  // Settings that had the same id would be merged in.
  const id = `reins-${randomUUID()}`;
  const ids = { reading: `${id}-read`, writing: `${id}-write`, wide: `${id}-wide`, full: `${id}-full` };
  const definitions = { [ids.reading]: confined('read'), [ids.writing]: confined('write') };
  if (denied.length === 0) return { ids: { ...ids, wide: ':workspace', full: FULL_ACCESS }, definitions };

  const deniesAll = denied.some(({ base, below }) => base === ':root' && !below);
  const open = (root: 'read' | 'write', writable: string[]): object => ({
    filesystem: filesystemOf([
      [root, [{ base: ':root' }]],
      ['write', writable.map(exactly)],
      ['deny', denied],
    ]),
  });
  const wide = deniesAll ? confined('write') : open('read', [':workspace_roots']);
  const full = { ...(deniesAll ? wide : open('write', PROTECTED_IN_ROOT)), network: { enabled: true } };
  return { ids, definitions: { ...definitions, [ids.wide]: wide, [ids.full]: full } };
}

function listedProfiles({ allowedPermissionProfiles: listed, defaultPermissions }: Requirements): ProfileSet {
  const either = (id: string, otherwise: string): string => (listed?.[id] ? id : otherwise);
  const reading = either(':read-only', defaultPermissions ?? ':workspace');
  const writing = either(':workspace', reading);
  return { ids: { reading, writing, wide: writing, full: either(FULL_ACCESS, writing) }, definitions: {} };
}

/** A profile's `filesystem` table. Of two entries for one path, the later holds. */
function filesystemOf(grants: [access: string, entries: readonly Entry[]][]): object {
  const table = new Map<string, string | Record<string, string>>();
  for (const [access, entries] of grants) {
    for (const { base, below } of entries) {
      const before = table.get(base);
      const others = typeof before === 'string' ? { '.': before } : before;
      table.set(base, below === undefined ? access : { ...others, [below]: access });
    }
  }
  return Object.fromEntries(table);
}
