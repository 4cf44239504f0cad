import { say } from './script.js';

const answer = (input) => ({ toolCalls: [{ name: 'StructuredOutput', input }] });
const read = { name: 'Read', input: { file_path: 'median.js' } };
const edit = (old_string, new_string) => ({ name: 'Edit', input: { file_path: 'median.js', old_string, new_string } });

/**
 * What the scripted model says as the planner, the coder and the reviewer. Its first fix has a fault that the reviewer finds.
 * It goes by the request alone, so it can be restarted with its agents.
 */
export function issueScript({ messages, toolResults }) {
  const asked = messages.flatMap(({ role, text }) => (role === 'user' ? text : [])).join('\n');
  const seen = toolResults.at(-1)?.text;
  if (asked.includes('Plan the work')) return answer({ steps: ['Sort the numbers by value in median.js'] });

  const command = /Run `(git diff \w+)`/.exec(asked)?.[1];
  if (command && seen === undefined) return say('I will read the change.', { name: 'Bash', input: { command } });
  if (command && seen.includes('= numbers.sort('))
    return answer({ accepted: false, comment: "It sorts the caller's array in place." });
  if (command) return answer({ accepted: true, comment: 'It sorts a copy, by value.' });

  if (seen === undefined) return say('I will read the function.', read);
  if (!seen.includes('export function median')) return say('median() now sorts by value.');
  if (seen.includes('.sort()'))
    return say('sort() compares as text.', edit('[...numbers].sort()', 'numbers.sort((a, b) => a - b)'));
  if (asked.includes('A reviewer objects') && seen.includes('= numbers.sort('))
    return say('I will sort a copy.', edit('numbers.sort(', 'numbers.toSorted('));
  return say('That is done already.');
}
