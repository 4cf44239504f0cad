import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import fc from 'fast-check';
import { git } from '../../support/repository.js';

/** The repository, from a test's root. */
export const REPOSITORY = 'home/my work/repo (1)';

/** Its folders. A session starts in one of the first two, and the model reads a file in each below that. */
export const FOLDERS = ['.', 'pkg', 'pkg/deep', 'db'];

const CLAUDE = {
  names: ['CLAUDE.md', 'CLAUDE.local.md', '.claude/CLAUDE.md', 'AGENTS.md', '.claude/rules/web/react.md'],
  users: { '.claude/CLAUDE.md': 'See @mine.md.', '.claude/mine.md': '', '.claude/rules/my/rule.md': '' },
  settings: {
    '.claude/settings.json': { claudeMdExcludes: ['**/pkg/CLAUDE.local.md'] },
    '.claude/rules/db.md': '---\npaths: ["db/**"]\n---\nMARK_db_rule',
    '.claude/rules/unused.md': '---\npaths: ["unused/**"]\n---\nMARK_unused_rule',
  },
};

const CODEX = {
  names: ['AGENTS.md', 'AGENTS.override.md', 'TEAM.md', 'CLAUDE.md'],
  users: { '.codex/AGENTS.md': '' },
  settings: { '.codex/config.toml': 'project_doc_fallback_filenames = ["TEAM.md"]\n' },
};

/** For each kind: the names that it may load in a folder, the user's own files, and a repository's files that choose more. */
const KINDS = {
  claude: CLAUDE,
  'acp:claude-code': CLAUDE,
  codex: CODEX,
  'acp:codex': CODEX,
  pi: {
    names: ['AGENTS.md', 'AGENTS.override.md', 'CLAUDE.md'],
    users: { '.pi/agent/AGENTS.md': '', '.pi/agent/APPEND_SYSTEM.md': '' },
    settings: { '.pi/APPEND_SYSTEM.md': 'MARK_needs_trust' },
  },
  opencode: {
    names: ['AGENTS.md', 'CLAUDE.md', 'TEAM.md', '.cursor/rules/web/a.mdc'],
    users: { '.config/opencode/AGENTS.md': '' },
    settings: { 'opencode.json': { instructions: ['TEAM.md', '.cursor/**/*.{md,mdc}'] } },
  },
  'acp:gemini': {
    names: ['GEMINI.md', 'AGENTS.md', 'TEAM.md'],
    users: { '.gemini/GEMINI.md': '@./mine.md', '.gemini/mine.md': '' },
    settings: { '.gemini/settings.json': { context: { fileName: ['TEAM.md'] } } },
  },
};

/** The ways to write an import. Each agent takes some of them, or none. */
const IMPORTS = ['@%', 'See @%.', '(see @%)', '`@%`', '```\n@%\n```', '- @%#top', '<!-- @% -->'];

/** Seeded repositories for a kind, as `{ start, files }`. A file is its text, or `{ to }` for a link, by its path from the root. */
export function repositories(kind, seed, count) {
  const { names, users, settings } = KINDS[kind];
  const places = ['..', ...FOLDERS].flatMap((folder) => names.map((name) => join(REPOSITORY, folder, name)));
  const file = fc.record({ isLink: fc.boolean(), imports: fc.subarray(IMPORTS, { maxLength: 3 }) });
  const plan = fc.tuple(fc.boolean(), ...places.map(() => fc.option(file, { freq: 2 })));
  return fc.sample(fc.noBias(plan), { seed, numRuns: count }).map(([hasSettings, ...chosen], index) => {
    const files = Object.fromEntries([
      ...Object.entries(users).map(([path, text]) => marked(join('home', path), text)),
      ...Object.entries(hasSettings || index === 0 ? settings : {}).map(([path, text]) => [
        join(REPOSITORY, path),
        text,
      ]),
      ...places.flatMap((path, at) => (chosen[at] ? filesFor(path, chosen[at], at) : [])),
    ]);
    return { start: FOLDERS[index % 2], files };
  });
}

function filesFor(path, { isLink, imports }, id) {
  const shared = (name) => join(REPOSITORY, 'docs', `${id}-${name}.md`);
  const real = isLink ? shared('target') : path;
  const lines = imports.map((form, at) =>
    form.replace('%', `./${relative(dirname(real), shared(at))}`.replace(/^\.\/\.\./, '..')),
  );
  // From the folder above, the way to the repository has a space in it, which ends an import.
  const text = real.startsWith(REPOSITORY) ? lines.join('\n\n') : '';
  return [
    marked(real, text),
    ...imports.map((_, at) => marked(shared(at), '')),
    ...(isLink ? [[path, { to: real }]] : []),
  ];
}

function marked(path, text) {
  return [path, `MARK_${path.replace(REPOSITORY, '').replace(/\W+/g, '_')}\n\n${text}\n`];
}

/** Makes the repository under a root, with a file to read in each folder. */
export function lay(root, files) {
  const plain = FOLDERS.map((folder) => [join(REPOSITORY, folder, 'code.txt'), `CODE_${folder}\n`]);
  for (const [name, content] of [...plain, ...Object.entries(files)]) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content.to) symlinkSync(relative(dirname(path), join(root, content.to)), path);
    else writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  }
  git(join(root, REPOSITORY), 'init', '--quiet');
}

/** For each request to the model, the files whose text it holds, each as often as it does. */
export function marksIn(requests) {
  return requests.map(({ body }) => (JSON.stringify(body).match(/MARK_\w+/g) ?? []).sort());
}
