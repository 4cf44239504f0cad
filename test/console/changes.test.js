import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/puppet.js';
import { gate } from '../support/scripted.js';
import { button, reads, say, sees, useBrowser } from './support.js';

const { consoleOn } = useBrowser();

test('checkpoints are turned on, a turn is read and undone, a refusal names the file, and the undo is undone', async () => {
  const cwd = scratch();
  const [write, read] = [
    (name, text) => writeFileSync(join(cwd, name), text),
    (name) => readFileSync(join(cwd, name), 'utf8'),
  ];
  write('notes.txt', 'one\n');
  const script = (prompt) => {
    if (prompt === 'Edit') {
      write('notes.txt', 'two\n');
      write('nëw "file".bin', Buffer.from([0, 255]));
    }
    return 'Done.';
  };
  const { page, start, show } = await consoleOn(script, { cwd, stateDir: scratch() });
  const session = await start();
  await session.run('Read');
  await show(session);
  await page.getByRole('link', { name: 'Changes' }).click();
  await button(page, 'Turn on checkpoints').click();
  await sees(page, 'There is no record of the files');
  await say(page, 'Edit');
  const card = (name) => page.getByRole('article', { name, exact: true });
  await reads(card('Turn 2').locator('summary code'), ['notes.txt', 'nëw "file".bin']);
  await reads(card('Turn 2').locator('.removed, .added'), ['-one', '+two']);

  write('notes.txt', 'mine\n');
  await button(card('Turn 2'), 'Undo…').click();
  await button(page, 'Undo').click();
  await sees(page.getByRole('alert'), '"notes.txt"');
  expect(read('notes.txt')).toBe('mine\n');
  await button(page, 'Force the undo').click();
  await reads(card('Undo of turn 2').locator('.path'), ['notes.txt', 'nëw "file".bin']);
  await sees(card('Turn 2'), 'Undone');
  await sees(page, '2 files put back · the model forgets 1 turn');
  await reads(page.locator('[data-rewound] .said'), ['Edit']);
  expect([read('notes.txt'), existsSync(join(cwd, 'nëw "file".bin'))]).toEqual(['one\n', false]);

  await button(page, 'Undo this…').click();
  await button(page, 'Undo').click();
  await sees(page, 'Redo of turn 2');
  expect(read('notes.txt')).toBe('mine\n');
  await reads(page.locator('.changes .status'), []);
});

test('a confirmation says what goes with the turn, and lapses when another turn runs', async () => {
  const held = gate();
  const { page, start, go } = await consoleOn(['Done.', 'Done.', held.step], { stateDir: scratch() });
  const session = await start({ checkpoints: true });
  await session.run('One');
  await session.run('Two');
  // A diff that was asked for while the server was away comes by itself.
  await page.route('**/diff', (route) => route.abort(), { times: 1 });
  await go(`sessions/${session.id}/changes`);
  await sees(page, 'No change was recorded');
  await button(page.getByRole('article', { name: 'Turn 1' }), 'Undo…').click();
  await sees(page, 'also takes back the step after it');
  await session.send('Three');
  await sees(page, 'A turn is under way');
  await reads(page.locator('.changes button:enabled'), []);
  held.open();
  await sees(page, 'Turn 3');
  await reads(page.locator('.confirmation'), []);
});
