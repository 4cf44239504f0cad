import { dirname, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import type { Layer } from './replies.js';

/** The reason of a rule of ours that stands in for one that allows. */
const INSTEAD_OF_ALLOWING = 'the host decides what leaves the sandbox';

/** Of an untrusted repository's rules, only those that restrict. */
const RESTRICTING = `    if decision != "allow":
        prefix_rule(pattern, decision, **{key: named[key] for key in named if key == "justification"})`;

/** The strictest rule wins, so one that asks undoes one that allows. */
const ASKING = `    if decision == "allow":
        prefix_rule(pattern, "prompt", justification = "${INSTEAD_OF_ALLOWING}")`;

/** The texts of rule files, which are Starlark programs. */
export interface RuleFiles {
  /** Those that Codex loads. A command that one allows would leave the sandbox unasked. */
  loaded: string[];
  /** Those of a repository that is not trusted, which Codex skips. */
  skipped: string[];
}

/** Reads the rule files beside each source of settings. */
export async function readRules(files: Files, layers: readonly Layer[]): Promise<RuleFiles> {
  const textsOf = async (some: Layer[]): Promise<string[]> =>
    (await Promise.all(some.map((layer) => rulesOf(files, layer)))).flat();
  const [loaded, skipped] = await Promise.all([
    textsOf(layers.filter((layer) => !layer.disabledReason)),
    textsOf(layers.filter((layer) => layer.disabledReason)),
  ]);
  return { loaded, skipped };
}

/**
 * Makes `folder` a project whose rules restrict as the `skipped` ones do, and ask where the `loaded` ones allow. Codex
 * reads rules once, as a thread loads, so a thread that loads there keeps them when it moves to the workspace.
 */
export async function stageRules(files: Files, folder: string, { loaded, skipped }: RuleFiles): Promise<void> {
  const texts = [...loaded.map((text) => rewrite(text, ASKING)), ...skipped.map((text) => rewrite(text, RESTRICTING))];
  await Promise.all(texts.map((text, index) => files.write(join(folder, '.codex/rules', `${index}.rules`), text)));
}

/** The rule that made Codex ask about a command, from the reason that it gives. */
export function askRuleOf(reason: string | undefined): string | undefined {
  const byRule = reason !== undefined && /^`.*` requires approval( by policy$|: )/s.test(reason);
  return byRule && !reason.endsWith(INSTEAD_OF_ALLOWING) ? reason : undefined;
}

async function rulesOf(files: Files, { name: { file, dotCodexFolder }, disabledReason }: Layer): Promise<string[]> {
  const folder = dotCodexFolder ?? (file && dirname(file));
  if (!folder) return [];
  const read = (path: string): Promise<string | undefined> =>
    disabledReason ? readWorkspaceFile(files, path, dirname(folder)) : files.read(path);
  // A folder that cannot be listed gives Codex no rules either.
  const names = (await files.list(join(folder, 'rules'))).filter((name) => name.endsWith('.rules'));
  const texts = await Promise.all(names.map((name) => read(join(folder, 'rules', name))));
  return texts.filter((text) => text !== undefined);
}

/** A file that calls our functions in the place of Codex's, which it then has no name for. */
function rewrite(text: string, body: string): string {
  return [
    `def reins_prefix_rule(pattern, decision = "allow", *others, **named):\n${body}`,
    ...['host_executable', 'network_rule'].map((name) => `def reins_${name}(*others, **named):\n    pass`),
    text.replace(/prefix_rule|host_executable|network_rule/g, 'reins_$&'),
  ].join('\n');
}
