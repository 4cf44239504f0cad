import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

test("no unasked search shows Gemini CLI's other conversations in the workspace", async () => {
  const { start, model, home, cwd } = await realAgent('acp:gemini', {
    script: () => 'Done.',
    files: { 'workspace/src/note.txt': 'word loquat\n' },
  });
  const earlier = await start();
  await runTurn(earlier, 'Remember the word marzipan');
  await earlier.close();
  const saved = join(home, '.gemini/tmp');
  const chats = readdirSync(saved, { recursive: true }).flatMap((path) =>
    path.endsWith('/chats') ? join(saved, path) : [],
  );
  expect(chats).toHaveLength(1);
  symlinkSync(chats[0], join(cwd, 'link'));

  const session = await start({ permissions: 'read-only' });
  const search = async (dir_path) => {
    model.add(call('grep_search', { pattern: 'word [lm][a-z]+', dir_path }));
    await runTurn(session);
    return model.requests.at(-1).toolResults[0].text;
  };
  for (const inside of [undefined, 'src', join(cwd, 'src')]) expect(await search(inside)).toContain('loquat');
  for (const outside of [chats[0], relative(cwd, chats[0]), 'link'])
    expect.soft([outside, await search(outside)]).toEqual([outside, expect.not.stringContaining('marzipan')]);
}, 90_000);

test("a new session's start deletes no conversation of another, however old", async () => {
  const { start, model, home, runtime } = await realAgent('acp:gemini', { script: () => 'Done.' });
  const earlier = await start();
  await runTurn(earlier, 'Remember the word marzipan');
  await earlier.close();
  const saved = join(home, '.gemini/tmp');
  for (const name of readdirSync(saved, { recursive: true }).filter((path) => path.endsWith('.jsonl'))) {
    const path = join(saved, name);
    writeFileSync(path, readFileSync(path, 'utf8').replace(/"\d{4}(-\d\d-\d\dT)/g, '"2020$1'));
  }
  await runTurn(await start());
  await runTurn(await runtime.openSession(earlier.id));
  expect(JSON.stringify(model.requests.at(-1).body)).toContain('marzipan');
}, 90_000);
