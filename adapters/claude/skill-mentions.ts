import { basename, dirname, join, resolve } from 'node:path';
import type { Action, Files } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { expandGlob } from '../shared/path-globs.js';
import { describeAction, type PathBase } from './actions.js';
import type { ToolInput } from './frames.js';
import { PLUGIN_MANIFEST } from './plugins.js';
import { markdownIn } from './user-instructions.js';

/** What Claude Code replaces with the model's arguments, or with a value of its own. */
const PLACEHOLDER = /\$(?:\{[^}\s]*\}|\w+(?:\[\d+\])?)/g;

/** `@path` or `@"a path"` at the start of a word, which an empty placeholder before it leaves it at. */
const MENTION = new RegExp(`(?<=^|[\\s。、？！]|${PLACEHOLDER.source})@(?:"([^"]+)"|(\\S+))`, 'g');

/** The paths that one skill's text names. Without `names`, it is not known what the skill is called. */
interface Mentions {
  names?: string[];
  paths: string[];
}

/**
 * What a call of `Skill` comes to, if its text has an `@path`. Claude Code gives the model each such file and asks
 * nobody, so the call is a read of them. The promise gives nothing if none of them exists.
 */
export type SkillReads = (input: ToolInput, base: PathBase) => Promise<Action | undefined> | undefined;

/** Reads the skills of some plugins at the start, as Claude Code does. */
export async function readSkills(files: Files, plugins: readonly string[]): Promise<SkillReads> {
  const all = (await Promise.all(plugins.map((root) => mentionsInPlugin(files, root)))).flat();
  return ({ skill, args }, base) => {
    const name = String(skill).trim().split(/[:/]/).at(-1) ?? '';
    const isKnown = all.some(({ names }) => names?.includes(name));
    const written = all.flatMap(({ names, paths }) => (!isKnown || !names || names.includes(name) ? paths : []));
    return written.length > 0 ? actionOf(files, written, String(args ?? '').trim(), base) : undefined;
  };
}

async function actionOf(files: Files, written: string[], args: string, base: PathBase): Promise<Action | undefined> {
  // Only with one word in one place is it plain which file the model has chosen.
  const most = /[\s"'\\]/.test(args) ? 0 : 1;
  if (written.some((path) => (path.match(PLACEHOLDER)?.length ?? 0) > most)) return { type: 'tool' };
  const named = written
    .flatMap((path) => [args, ''].map((value) => path.replace(PLACEHOLDER, () => value)))
    // A name ends before any punctuation, and may have a range of lines.
    .map((path) => path.replace(/\W+$/, '').replace(/#.*/s, ''))
    .flatMap((file_path) => (file_path ? (describeAction('Read', { file_path }, base).paths ?? []) : []));
  const unique = [...new Set(named)];
  const types = await Promise.all(unique.map((path) => files.typeOf(path)));
  const paths = unique.filter((_, index) => types[index]);
  return paths.length > 0 ? { type: 'read', paths } : undefined;
}

async function mentionsInPlugin(files: Files, root: string): Promise<Mentions[]> {
  const manifest = parseJsonObject((await files.read(join(root, PLUGIN_MANIFEST)))?.trim() ?? '');
  const [skills = [], commands = []] = [manifest?.skills, manifest?.commands].map(stringsIn);
  const found = await Promise.all([
    ...['.', 'skills', ...skills].flatMap((path) =>
      [['SKILL.md'], ['*', 'SKILL.md']].map((names) => expandGlob(files, { base: resolve(root, path), names })),
    ),
    ...['commands', ...commands].map((path) => markdownIn(files, resolve(root, path))),
  ]);
  const inFile = async (path: string): Promise<Mentions> => {
    const text = (await files.read(path)) ?? '';
    const declared = /^name:\s*["']?([^"'\s]+)/m.exec(text)?.slice(1) ?? [];
    const own = basename(path) === 'SKILL.md' ? basename(dirname(path)) : basename(path, '.md');
    return { names: [own, ...declared], paths: mentionsIn(text, dirname(path), root) };
  };
  // The manifest can give a command any name, and its text or its file.
  const listed = await Promise.all([...skills, ...commands].map((path) => inFile(resolve(root, path))));
  const unnamed = [...listed.flatMap(({ paths }) => paths), ...mentionsIn(commands.join('\n'), root, root)];
  return [{ paths: unnamed }, ...(await Promise.all(found.flat().map(inFile)))];
}

function mentionsIn(text: string, folder: string, root: string): string[] {
  const filled = text.replace(/\$\{CLAUDE_(SKILL_DIR|PLUGIN_ROOT)\}/g, (_, name) =>
    name === 'SKILL_DIR' ? folder : root,
  );
  // A range of lines keeps the punctuation that a quoted name ends in.
  return [...filled.matchAll(MENTION)].map(([, quoted, plain = '']) => (quoted ? `${quoted}#L1` : plain));
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
