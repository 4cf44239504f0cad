import { createHash } from 'node:crypto';

export const HOUR = 3_600_000;
export const TASKS = Array.from({ length: 50 }, (_, index) => index + 1);
export const PROCESSES = 4;
export const STEP_TOKENS = 100;
/** Less than the night needs, so a person has to raise it. */
export const BUDGET = { id: 'night', tokens: 70 * STEP_TOKENS, onExceeded: 'ask' };
export const RULES = { allow: ['npm test *', 'git *'], ask: ['git push *'], deny: ['rm -rf *'] };

/** What the agent tries, by who may let it run. */
export const COMMANDS = {
  rule: ['npm test', 'npm test -- median', 'git status && npm test'],
  program: ['npm install'],
  person: ['git push origin fix', 'env A=1 git push', 'npm test > /etc/motd'],
  nobody: ['rm -rf build', "sh -c 'rm -rf build'", 'npm test; /bin/rm -fr .'],
};

/** The three commands of a task. */
export function commandsOf(seed, task) {
  const all = Object.values(COMMANDS).flat();
  return [...createHash('sha256').update(`${seed} ${task}`).digest().subarray(0, 3)].map(
    (byte) => all[byte % all.length],
  );
}
