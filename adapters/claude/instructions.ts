import { dirname, join, resolve } from 'node:path';
import { type InstructionRules, presentIn } from '../shared/instructions.js';

const NAMES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];

/** The files that Claude Code would load itself, if it were to load the repository's settings too. */
export const CLAUDE_INSTRUCTIONS: InstructionRules = {
  async namesIn(folder, files) {
    const names = (await presentIn(files, folder, NAMES)).length > 0 ? NAMES : ['AGENTS.md'];
    const rules = await files.list(join(folder, '.claude/rules'));
    const ruleNames = rules.filter((rule) => rule.endsWith('.md')).map((rule) => `.claude/rules/${rule}`);
    return [...names, ...ruleNames.sort()];
  },
  importsOf: (text, path) =>
    [...text.matchAll(/(?:^|\s)@(\S+)/g)].map(([, imported = '']) => resolve(dirname(path), imported)),
};
