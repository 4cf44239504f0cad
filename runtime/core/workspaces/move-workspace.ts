import { basename, join, relative } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { type Adapter, listRule, ReinsError, type Rule, type Rules } from '../../../machines/contract/index.js';
import { defined } from '../options/parse.js';
import { mergeRules } from '../options/rules.js';
import { resolveFolder } from '../options/session-config.js';
import type { KeptOptions, WorktreeInfo } from '../options/stored-options.js';
import { checkWorkspaceOptions, isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { visit } from './connect.js';
import { git } from './git.js';

/** A stored session's options, for a workspace that is now at `given`. Relative paths were stored as absolute ones. */
export async function moveWorkspace(
  options: KeptOptions,
  adapter: Adapter,
  given: string,
  services: Services,
): Promise<KeptOptions> {
  const { cwd: from = given, executor, skills, executable, mcpServers, providerOptions, place } = options;
  checkWorkspaceOptions(adapter, { ...options, cwd: given });
  const to = isRemote(executor) ? given : await resolveFolder(given);
  if (to === from) return options;

  return visit(executor, services, async (machine) => {
    const { files } = machine;
    const cwd = await files.realPath(to);
    const isCopy = (await files.typeOf(from)) === 'folder' && (await files.realPath(from)) === from;
    const ofHost = isRemote(executor) ? {} : { skills, executor };
    const paths = defined({ ...ofHost, executable, mcpServers, providerOptions, place });
    const moved: KeptOptions = {
      ...options,
      ...(!isCopy && rebase(paths, from, cwd)),
      cwd,
      rules: mergeRules(options.rules, options.rules && restrictionsInside(options.rules, from)),
    };
    if (!moved.place) return moved;
    const { worktree } = moved.place;
    const change = worktree ? { worktree: await reattach(machine, worktree, cwd) } : { cwd };
    return { ...moved, place: { ...moved.place, ...change } };
  });
}

/** Some JSON, in which each path inside one folder leads into another. */
function rebase<Json>(value: Json, from: string, to: string): Json {
  return JSON.parse(JSON.stringify(value), (_, item) =>
    typeof item === 'string' && item.startsWith('/') && isWithin(from, item) ? join(to, relative(from, item)) : item,
  );
}

/** The deny and ask rules that name the workspace by its path, as rules that hold wherever it is. */
function restrictionsInside({ deny = [], ask = [] }: Rules, workspace: string): Rules {
  const inside = (rule: Rule): Rule[] => {
    const { type, pattern } = listRule('deny', rule);
    const isInside = (type === 'read' || type === 'edit') && `${pattern}/`.startsWith(`${workspace}/`);
    return isInside ? [{ [type]: `.${pattern.slice(workspace.length)}` } as Rule] : [];
  };
  return { deny: deny.flatMap(inside), ask: ask.flatMap(inside) };
}

/** A worktree and its repository know each other by path. */
async function reattach(machine: Executor, worktree: WorktreeInfo, cwd: string): Promise<WorktreeInfo> {
  const { path, gitDir: before } = worktree;
  const fault = `${cwd} ("cwd") is not in the repository of the session's worktree ${path}`;
  const ask = (...args: string[]): Promise<string> => git(machine, cwd, args, ['invalid_options', fault]);
  const gitDir = (await ask('rev-parse', '--path-format=absolute', '--git-common-dir')).slice(0, -1);
  // A copy of the repository would take the worktree away from the original.
  const isCopy = (await machine.files.typeOf(before)) && (await machine.files.realPath(before)) !== gitDir;
  const isListed = (await ask('worktree', 'list', '--porcelain')).includes(`/${basename(path)}\n`);
  if (isCopy || !isListed) throw new ReinsError('invalid_options', `${fault}. Pass the folder that it was moved to.`);
  await ask('worktree', 'repair', path);
  return { ...worktree, gitDir };
}
