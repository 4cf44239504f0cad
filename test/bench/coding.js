import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';

const TURNS = 3;
const WORDS = Array.from({ length: 300 }, (_, index) => `word${index} `);

/** Source code of about 50 bytes a line, in which no line comes twice. */
export const source = (name, lines) =>
  Array.from({ length: lines }, (_, line) => `export const ${name}_${line} = scale("${name}", ${line * 7919});\n`).join(
    '',
  );

/** Furnishes a folder of the workspace, and gives the model's steps for a turn there: ten reads, five writes and 300 words. */
export function codingTurn({ agent, cwd }, name) {
  const { tools } = agentProfile(agent);
  const folder = join(cwd, name);
  mkdirSync(folder);
  const files = (prefix, length, lines) =>
    Array.from({ length }, (_, index) => [
      join(folder, `${prefix}${index}.ts`),
      source(`${name}${prefix}${index}`, lines),
    ]);
  const [old, made] = [files('old', 10, 100), files('new', 5, 40)];
  for (const file of old) writeFileSync(...file);
  const calls = [...old.map(([path]) => tools.read(path)), ...made.map((file) => tools.write(...file))];
  return {
    replies: [...calls.map((call) => ({ toolCalls: [call] })), { text: WORDS }],
    check() {
      for (const [path, content] of made) assert.equal(readFileSync(path, 'utf8'), content);
    },
  };
}

export async function* coding({ run, compare, real, script }) {
  const side = (name) => async () => {
    const options = real('claude');
    // As many again warm up.
    const turns = Array.from({ length: 2 * TURNS }, (_, index) => codingTurn(options, `t${index}`));
    script(...turns.flatMap(({ replies }) => replies));
    const figures = await run('turns', name, { options, turns: TURNS, approvals: 5 });
    for (const { check } of turns) check();
    return figures;
  };
  const of = await compare(side('reins'), side('claude'));
  yield ['A coding turn of ten reads, five approved writes and 300 words; Claude SDK', of('ms'), 'ms', { most: 1.05 }];
}
