import { basename, dirname, join } from 'node:path';
import { type Files, restrictionsIn } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { requirePorts } from '../executors/ports.js';
import { refuseRules } from '../shared/rules.js';
import type { CodexSettings } from './options.js';
import type { Entry } from './owner-settings.js';
import { needsHook } from './rule-hook.js';

/** Refuses a deny or ask rule that Codex could get round. */
export function checkRules(settings: CodexSettings): void {
  const { rules, providerOptions } = settings;
  const { sandbox = 'read-only', webSearch = 'disabled' } = providerOptions;
  refuseRules(
    restrictionsIn(rules, 'read').filter(({ effect }) => effect === 'ask'),
    'Codex reads in a sandbox, which can close a path but cannot ask about it. Make it a deny rule',
  );
  if (sandbox !== 'read-only')
    refuseRules(
      sandbox === 'workspace-write' ? restrictionsIn(rules, 'edit', 'tool') : restrictionsIn(rules),
      `providerOptions.sandbox "${sandbox}" lets Codex act unasked. Remove that`,
    );
  if (webSearch !== 'disabled')
    refuseRules(restrictionsIn(rules, 'network'), 'providerOptions.webSearch lets Codex search unasked. Remove that');
  if (needsHook(settings)) requirePorts(settings, 'A deny or ask rule for commands or reads on Codex');
}

/** The entries of a permission profile that close some paths. Closed by name, a missing one would become an empty file. */
export async function entriesClosing(files: Files, { deniedPaths, cwd }: CodexSettings): Promise<Entry[]> {
  const entries = deniedPaths.map(async ({ base, names }): Promise<Entry[]> => {
    // Codex refuses a path through a link. Where that leads is among the globs too.
    if ((await files.realPath(base).catch(() => undefined)) !== base) return [];
    if (names.length > 0) return [names, [...names, '**']].map((below) => ({ base, below: join(...below) }));
    if (await files.typeOf(base)) return [{ base, below: '.' }];
    // Codex looks through all of a pattern's folder before each command, and that may be a whole home.
    if (!isWithin(cwd, base)) return [{ base, below: '**' }];
    const asGlob = basename(base).replace(/^\w|[[\]{}*?.]/g, '[$&]');
    return [
      { base: dirname(base), below: asGlob },
      { base, below: '**' },
    ];
  });
  return (await Promise.all(entries)).flat();
}

/** The paths that `entriesClosing` can close only as folders while they are missing. */
export function closesIfPresent({ deniedPaths, cwd }: Pick<CodexSettings, 'cwd' | 'deniedPaths'>): string[] {
  return deniedPaths.flatMap(({ base, names }) => (names.length === 0 && !isWithin(cwd, base) ? base : []));
}

/** The sandbox stops most commands silently, so the model has to be told which ones it may take out of it. */
export function notesOnRules({ rules, permissions }: CodexSettings): string[] {
  const allowed = rules.flatMap(({ effect, type, pattern }) =>
    effect === 'allow' && type === 'command' ? pattern : [],
  );
  if (allowed.length === 0 || permissions === 'allow-all') return [];
  return [`These commands are approved outside the sandbox, so run them escalated: ${JSON.stringify(allowed)}`];
}
