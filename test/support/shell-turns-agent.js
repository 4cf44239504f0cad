import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { ReinsError } from 'agent-reins';

/** Runs a shell script in a folder, with none of the user's settings. */
export const sh = (cwd, script) =>
  execFileSync('sh', ['-ec', script], { cwd, env: { PATH: process.env.PATH }, encoding: 'utf8' });

/**
 * An agent that runs each prompt as a shell script, and answers with the prompts that it knew before. One that ends in
 * `# hang` never ends. It cannot resume a conversation that has had no prompt, as real agents cannot.
 */
export function shellTurns(conversations = new Map()) {
  return {
    kind: 'shell',
    capabilities: { resume: 'native', fork: 'native', rewind: 'native' },
    async open({ cwd }, { resume, fork, before, identify }) {
      const saved = resume ? conversations.get(resume.nativeId) : [];
      const end = before ? saved?.findIndex(({ id }) => id === before) : saved?.length;
      if (!(end >= 0) || (resume && end === 0)) throw new ReinsError('resume_failed', 'There is no such conversation.');
      const nativeId = resume && !fork ? resume.nativeId : randomUUID();
      const prompts = saved.slice(0, end);
      conversations.set(nativeId, prompts);
      identify({ nativeId });
      let current;
      return {
        async prompt(turn) {
          const text = prompts.map(({ prompt }) => prompt).join('; ');
          current = turn;
          prompts.push({ id: randomUUID(), prompt: turn.prompt });
          turn.mark(prompts.at(-1).id);
          sh(cwd, turn.prompt);
          if (!turn.prompt.endsWith('# hang')) turn.end({ status: 'completed', text });
        },
        cancel: async () => current.end({ status: 'aborted' }),
      };
    },
  };
}
