import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';

/** @typedef {{ id: string, text: string, agent: string, reviewer: string }} Task */

/**
 * Reads a UTF-8 file with one `agent: task` a line. Blank lines and `#` comments are skipped.
 * An id comes from the line's words, so lines can be added, moved and removed between starts.
 * @param {string} file
 * @param {Map<string, string>} reviewers
 * @returns {Promise<Task[]>}
 */
export async function readTasks(file, reviewers) {
  const bytes = await readFile(file);
  if (!isUtf8(bytes)) throw new Error('It is in another encoding. Save it as UTF-8.');
  const lines = new TextDecoder().decode(bytes).split(/\r\n?|\n/);
  /** @type {Task[]} */
  const tasks = [];
  for (const [index, line] of lines.entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const [, name = '', text = ''] = /^(\w+)\s*:\s*(.+)$/s.exec(line.normalize().trim()) ?? [];
    const agent = name.toLowerCase();
    const reviewer = reviewers.get(agent);
    if (!reviewer) {
      throw new Error(`Line ${index + 1} must be "AGENT: TASK", where AGENT is ${[...reviewers.keys()].join(' or ')}.`);
    }
    const id = createHash('sha256').update(`${agent}: ${text}`).digest('hex').slice(0, 12);
    if (tasks.some((task) => task.id === id)) throw new Error(`Line ${index + 1} repeats a task. Remove or reword it.`);
    tasks.push({ id, text, agent, reviewer });
  }
  if (tasks.length === 0) throw new Error('It has no tasks. Write one a line, as "AGENT: TASK".');
  return tasks;
}
