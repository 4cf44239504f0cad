import { join } from 'node:path';
import { ReinsError } from 'agent-reins';

/**
 * An adapter that saves each prompt as a line of `~/.diary/ID`, and answers with the first word of every line. It never ends the
 * turn `hang`, and asks to run a command in the turn `ask`. `wrap` may change what it tells the runtime of its files.
 */
export function diaryAgent(wrap = (saved) => saved) {
  const hosts = [];
  return {
    kind: 'diary',
    hosts,
    capabilities: {
      resume: 'native',
      fork: 'emulated',
      rewind: 'emulated',
      permissions: 'native',
      storeConversation: 'emulated',
    },
    async open({ home, env }, host) {
      const { files, resume, fork } = host;
      const folder = join(env.HOME ?? home, '.diary');
      const pathOf = (id) => join(folder, id);
      const find = async (id) => ((await files.typeOf(pathOf(id))) ? [{ path: pathOf(id) }] : []);
      hosts.push(host);
      await host.keepConversation(wrap({ folder, find }));
      const before = resume && (await files.read(pathOf(resume.nativeId)));
      if (resume && !before) throw new ReinsError('resume_failed', 'The diary is gone.');
      const nativeId = resume && !fork ? resume.nativeId : crypto.randomUUID();
      if (fork) await files.write(pathOf(nativeId), before.slice(0, Number(host.before ?? Infinity)));
      host.identify({ nativeId });
      let current;
      return {
        async prompt(turn) {
          current = turn;
          const earlier = (await files.read(pathOf(nativeId))) ?? '';
          const text = `${earlier}${turn.prompt}\n`;
          turn.mark?.(String(earlier.length));
          await files.write(pathOf(nativeId), text);
          if (turn.prompt === 'ask')
            turn.ask({ kind: 'approval', tool: 'sh', action: { type: 'command' } }, async () => {});
          else if (turn.prompt !== 'hang') turn.end({ status: 'completed', text: text.match(/^\S+/gm).join(' ') });
        },
        cancel: async () => current.end({ status: 'aborted' }),
      };
    },
  };
}

/** The answer to a prompt. */
export const say = async (session, prompt) => (await session.send(prompt)).text();
