import { join } from 'node:path';
import { say } from './script.js';

/** The prompts that the demo sends beside its main task. */
export const PROMPTS = {
  notes: 'Draft the release notes.',
  code: 'Review the code.',
  docs: 'Review the docs.',
  audit: 'Audit every file.',
  overnight: 'Tidy the comments.',
};

const LIMIT_MS = 5 * 60_000;

/** The model behind the console's demo. */
export function consoleScript(folder) {
  const resetsAt = Date.now() + LIMIT_MS;
  const read = { name: 'Read', input: { file_path: join(folder, 'median.test.js') } };
  const slowly = (text) => ({ ...say(text), paceMs: 400 });
  const replies = {
    notes: () => say('1.0 adds median(), which gives the middle one of some numbers.'),
    code: () => slowly('I have read the code from top to bottom, and found nothing that should hold up the release.'),
    docs: () => slowly('The notes say what the code does.'),
    // Its first step costs more than its budget.
    audit: (isFirst) =>
      isFirst
        ? { ...say('I will begin with the test.', read), usage: { outputTokens: 60_000 } }
        : say('The audit is done.'),
    overnight: () => (Date.now() < resetsAt ? { error: { kind: 'usage_limit', resetsAt } } : say('They are tidy.')),
  };
  const fixing = fixingReplies(folder);
  return (request) => {
    const { messages } = request;
    const name = Object.keys(PROMPTS).find((name) => messages.some(({ text }) => text.includes(PROMPTS[name])));
    if (name) return replies[name](!messages.some(({ role }) => role === 'assistant'));
    return { ...fixing(request), usage: { inputTokens: 2_400, outputTokens: 120 } };
  };
}

/** It goes by the last tool result, so it serves any number of sessions and turns. */
function fixingReplies(folder) {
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
