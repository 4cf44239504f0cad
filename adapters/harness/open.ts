import { type AgentHost, type Connection, ReinsError } from '../../machines/contract/index.js';
import { HarnessConversation } from './conversation.js';
import type { HarnessAgent, Traits } from './harness-agent.js';
import { realPath } from './sandbox.js';
import { HarnessTurn } from './turn.js';

/** Opens a session of a `HarnessAgent`. */
export async function openHarness(
  agent: HarnessAgent,
  traits: Traits,
  host: AgentHost,
  isRestricted: boolean,
): Promise<Connection> {
  const conversation = await HarnessConversation.open(agent, host);
  const { session } = conversation;
  const files = { realPath: (path: string) => realPath(session.getSandboxSession(), path) };
  const path = await files.realPath(session.getSessionWorkDir()).catch(async (cause: unknown) => {
    await conversation.stop();
    throw ReinsError.wrap(cause, 'launch_failed', 'The sandbox needs a shell and `realpath`');
  });
  let current: HarnessTurn | undefined;
  return {
    workspace: { path, files },
    prompt(turn) {
      conversation.touch();
      current = new HarnessTurn({ agent, traits, conversation, host, isRestricted }, turn);
      return current.start();
    },
    cancel: async () => current?.abort(),
    async close() {
      // A session that is stopped in mid-turn can only finish that turn, never take a prompt.
      current?.abort();
      await current?.ended;
      await conversation.stop();
    },
  };
}
