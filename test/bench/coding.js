import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { checkout } from '../setup/checkout.js';

const TURNS = 3;

/** Gives the next pieces of some of this checkout's own text at each call. Made-up text would compress too well. */
function reader(folder, extension, separator) {
  const root = join(checkout, folder);
  const names = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(extension));
  const pieces = names.sort().flatMap((name) => readFileSync(join(root, name), 'utf8').split(separator));
  let next = 0;
  return (length) => Array.from({ length }, () => pieces[next++ % pieces.length]);
}

/** The same code and words for each side of a comparison. */
export function texts() {
  const [lines, words] = [reader('runtime/core', '.ts', '\n'), reader('docs', '.md', /\s+/)];
  return {
    // Some agents trim the ends of what they write.
    code: (length) => `${lines(length).join('\n').trim()}\n`,
    words: (length) => words(length).map((word) => `${word} `),
  };
}

/** Furnishes a folder of the workspace, and gives the model's steps for a turn there: ten reads, five writes and 300 words. */
export function codingTurn({ agent, cwd }, name, { code, words }) {
  const { tools } = agentProfile(agent);
  const folder = join(cwd, name);
  mkdirSync(folder);
  const files = (prefix, length, lines) =>
    Array.from({ length }, (_, index) => [join(folder, `${prefix}${index}.ts`), code(lines)]);
  const [old, made] = [files('old', 10, 100), files('new', 5, 40)];
  for (const file of old) writeFileSync(...file);
  const calls = [...old.map(([path]) => tools.read(path)), ...made.map((file) => tools.write(...file))];
  return {
    replies: [...calls.map((call) => ({ toolCalls: [call] })), { text: words(300) }],
    check() {
      for (const [path, content] of made) assert.equal(readFileSync(path, 'utf8'), content);
    },
  };
}

export async function* coding({ run, compare, real, script }) {
  const side = (name) => async () => {
    const [options, text] = [real('claude'), texts()];
    // As many again warm up.
    const turns = Array.from({ length: 2 * TURNS }, (_, index) => codingTurn(options, `t${index}`, text));
    script(...turns.flatMap(({ replies }) => replies));
    const figures = await run('turns', name, { options, turns: TURNS, approvals: 5 });
    for (const { check } of turns) check();
    return figures;
  };
  const of = await compare(side('reins'), side('claude'));
  yield ['A coding turn of ten reads, five approved writes and 300 words; Claude SDK', of('ms'), 'ms', { most: 1.05 }];
}
