import { join } from 'node:path';
import { say } from './script.js';

/** The model behind the console's demo. It goes by the last tool result, so it serves any number of sessions and turns. */
export function consoleScript(folder) {
  const file_path = join(folder, 'median.js');
  const edit = { file_path, old_string: '.sort()', new_string: '.sort((a, b) => a - b)' };
  return ({ toolResults: [result] }) => {
    if (!result) return say("I'll read the function first.", { name: 'Read', input: { file_path } });
    if (result.isError) return say('That did not go through, so I have stopped.');
    if (result.text.includes('sorted = [...numbers].sort();')) {
      return say('`sort()` compares **as text**, so 10 comes before 2. It needs a comparator.', {
        name: 'Edit',
        input: edit,
      });
    }
    if (result.text.includes('expected 9')) {
      return say(
        'The test passes: `median()` now sorts by value.\n\nI am scripted, so any other prompt gets this same job.',
      );
    }
    return say('Now the test.', { name: 'Bash', input: { command: 'node median.test.js' } });
  };
}
