import { join } from 'node:path';
import {
  type AgentHost,
  type Files,
  type PermissionMode,
  ReinsError,
  restrictionsIn,
} from '../../machines/contract/index.js';
import { AUTHORITY_VARIABLES } from '../shared/authorities.js';
import { foldersUpFrom } from '../shared/instructions.js';
import { refuseRules } from '../shared/rules.js';
import { findToolchains, miseVersions } from '../shared/toolchains.js';
import { installVariables, planVariables } from './command-environment.js';
import type { Environment } from './environment.js';
import type { CodexSettings } from './options.js';
import { readRules, stageRules } from './owner-rules.js';
import { deniedBy } from './owner-settings.js';
import type { ConfigReport, Requirements } from './replies.js';
import { entriesClosing, notesOnRules } from './rules.js';
import { allowsOwnProfiles, defineProfiles, type Policy, policyFor } from './sandbox.js';
import type { OwnProcess } from './start-watch.js';
import { ownInstall, planView } from './visible-paths.js';

/** What a started Codex has told of itself. */
export interface Installation extends OwnProcess {
  report: ConfigReport;
  requirements: Requirements;
  /** Its `CODEX_HOME`. */
  folder: string | null | undefined;
  isMac: boolean;
}

/** How a thread is held to the modes and to its owner's restrictions. */
export interface Confinement {
  firstPolicy: Policy;
  policy(mode: PermissionMode): Policy;
  /** Where the thread must load, before it moves to the workspace. */
  loadIn: string;
  config: Record<string, unknown>;
  /** What the model should know of it. */
  notes: string[];
}

/** On macOS, Codex's `:minimal` lets a command read and write these, unless they are denied. */
const MAC_TEMP = ['/tmp', '/var/tmp'];

const NO_NETWORK =
  'An escalated command has no network in this session. Before one that needs it, request network permission.';
const PART_OF_REPOSITORY =
  'In the sandbox, git takes the files outside the working directory for deleted. Limit it with `-- .`, or escalate.';

/** Plans a session's permission profiles, rules and variables, and writes the files that they need. */
export async function confine(settings: CodexSettings, host: AgentHost, codex: Installation): Promise<Confinement> {
  const { files } = host;
  const { cwd, providerOptions } = settings;
  const { report, requirements, env, shell } = codex;
  const real = (paths: (string | null | undefined)[]): Promise<string[]> =>
    Promise.all(paths.flatMap((path) => (path ? files.realPath(path) : [])));
  const [temp, ...homes] = (await real([await host.tempDir(), env.HOME, settings.home])) as [string, string];
  const [open, closed, scratch, empty, project] = ['shell', 'private', 'scratch', 'empty', 'project'].map((name) =>
    join(temp, name),
  ) as [string, string, string, string, string];

  if (!allowsOwnProfiles(requirements))
    refuseRules(
      restrictionsIn(settings.rules, 'read'),
      "Codex's managed settings leave no sandbox that closes a path. Remove the rule",
    );
  const denied = [
    ...deniedBy(report.everyLayer.map(({ config }) => config)),
    ...(await entriesClosing(files, settings)),
  ];
  const variables = planVariables(settings, report, env);

  const [rules, tools, install, standIns] = await Promise.all([
    readRules(files, report.everyLayer),
    findToolchains(files, variables.shown, homes[0], cwd),
    codex.program && ownInstall(files, codex.program),
    writeStandIns(files, open, env, homes[0]),
    ...[closed, scratch, empty].map((folder) => files.makeFolder(folder)),
  ]);
  const followed = AUTHORITY_VARIABLES.map((name) => [name, tools.links.get(variables.shown[name] ?? '')]);
  const confined = {
    ...standIns,
    ...Object.fromEntries(followed.filter(([, target]) => target)),
    ...(providerOptions.sandbox === 'workspace-write' && { TMPDIR: scratch }),
  };
  const [ofVariables, view] = await Promise.all([
    installVariables(files, variables, { variables: confined, programFolders: tools.folders }, { open, closed, shell }),
    planView(files, settings, {
      homes,
      needed: [open, install || [], host.skillsFolder ?? [], settings.skills.map(({ folder }) => folder)].flat(),
      useful: tools.readable,
      secret: [closed, ...(await real([codex.folder, env.CODEX_SQLITE_HOME]))],
      denied,
      sharedTemp: codex.isMac ? await real(MAC_TEMP) : [],
      scratch,
    }),
  ]);

  const asks = asksInsteadOfAllowing(settings, requirements, rules.loaded.length > 0);
  const staged = { ...rules, loaded: asks ? rules.loaded : [] };
  const isStaged = staged.loaded.length + staged.skipped.length > 0;
  if (isStaged) await stageRules(files, project, staged);
  // Codex lets nothing out of a sandbox that denies some path, not even what a rule allows.
  if (rules.loaded.length > 0 && !asks) view.closed.push(empty);

  const profiles = defineProfiles({ ...view, denied, scratch }, providerOptions, requirements);
  const isOwn = allowsOwnProfiles(requirements);
  const mayAsk =
    settings.permissions !== 'read-only' && (settings.permissions !== 'allow-all' || providerOptions.sandbox);
  return {
    firstPolicy: policyFor('read-only', {}, profiles, requirements),
    policy: (mode) => policyFor(mode, providerOptions, profiles, requirements),
    loadIn: isStaged ? project : cwd,
    config: {
      // On a login, Codex loads these settings again before each model call, and refuses profiles without a default.
      ...(isOwn && { permissions: profiles.definitions, default_permissions: profiles.ids['read-only'] }),
      // It reads unasked whatever the sandbox shows.
      ...(!isOwn && settings.permissions !== 'allow-all' && { 'features.view_image': false }),
      ...ofVariables,
      // We pass the repository's instructions ourselves. Through the sandbox, Codex sees none above the workspace.
      project_doc_max_bytes: 0,
      ...(isStaged && loadingOnly(project, cwd)),
    },
    notes: [
      ...notesOnRules(settings),
      ...(isOwn && mayAsk && view.closed.length + view.missing.length + denied.length > 0 ? [NO_NETWORK] : []),
      ...(isOwn && view.readable.some((path) => foldersUpFrom(cwd).some((folder) => path === join(folder, '.git')))
        ? [PART_OF_REPOSITORY]
        : []),
    ],
  };
}

/**
 * Whether a command that a rule allows is made to ask, which leaves an approved command free. That takes somebody to ask,
 * and a thread that can load elsewhere, which one with a repository's settings cannot.
 */
function asksInsteadOfAllowing(settings: CodexSettings, requirements: Requirements, hasRules: boolean): boolean {
  const { trustWorkspace, permissions, providerOptions } = settings;
  if (allowsOwnProfiles(requirements)) {
    const { sandbox = 'read-only', approvalPolicy } = providerOptions;
    const mayAsk = permissions === 'allow-reads' || permissions === 'allow-edits';
    return mayAsk && !trustWorkspace && sandbox === 'read-only' && approvalPolicy !== 'never';
  }
  if (permissions === 'allow-all') return false;
  if (!trustWorkspace || !hasRules) return !trustWorkspace;
  const cause = "Codex's managed settings leave no sandbox that would hold against its rule files";
  throw new ReinsError('unsupported', `${cause}. Remove trustWorkspace, or use allow-all.`);
}

/** Writes harmless settings for programs whose own the sandbox hides, and gives the variables that name them. */
async function writeStandIns(files: Files, folder: string, env: Environment, home: string): Promise<Environment> {
  const [git, mise] = [join(folder, 'gitconfig'), join(folder, 'mise.toml')];
  const [versions] = await Promise.all([miseVersions(files, env, home), files.write(git, '[safe]\ndirectory = *\n')]);
  if (versions) await files.write(mise, versions);
  return { GIT_CONFIG_GLOBAL: git, ...(versions && { MISE_GLOBAL_CONFIG_FILE: mise }) };
}

/** The settings by which a thread takes the rules of `project`, and nothing of the workspace that it moves to. */
function loadingOnly(project: string, cwd: string): object {
  const untrusted = foldersUpFrom(cwd).map((folder) => [folder, { trust_level: 'untrusted' }]);
  return {
    projects: { ...Object.fromEntries(untrusted), [project]: { trust_level: 'trusted' } },
    project_root_markers: [],
  };
}
