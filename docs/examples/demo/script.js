import { join } from 'node:path';

/** What the scripted model says at each step. Claude Code carries out the tool calls itself. */
export function fixingScript(folder) {
  const file_path = join(folder, 'median.js');
  const steps = [
    say("I'll read the function first.", { name: 'Read', input: { file_path } }),
    say('sort() compares as text, so 10 comes before 2. It needs a comparator.', {
      name: 'Edit',
      input: { file_path, old_string: '.sort()', new_string: '.sort((a, b) => a - b)' },
    }),
    say('Fixed: median() now sorts by value.'),
  ];
  return ({ toolResults }) =>
    toolResults.some(({ isError }) => isError) ? say('That did not go through, so nothing changed.') : steps.shift();
}

/** A message that streams word by word. */
export function say(text, ...toolCalls) {
  return { text: text.split(/(?<= )/), paceMs: 25, toolCalls };
}
