import { type Part, ReinsError } from '../../machines/contract/index.js';
import { type JsonRpc, RpcError } from '../shared/json-rpc.js';
import { wordsOf } from './failures.js';
import { SteerReply } from './frames.js';
import { blocksOf } from './prompt.js';

/** Without this, a steer that finds the agent idle starts a turn that nobody follows. */
const ONLY_INTO_A_TURN = { steering: { idleBehavior: 'promptRequired' } };

/** One turn's steers. Those that find the agent not yet or no longer at work are kept, to follow as a prompt. */
export class Steers {
  /** The steer that the agent has yet to answer. It never rejects. */
  inFlight?: Promise<unknown>;
  readonly missed: Part[] = [];

  async send(rpc: JsonRpc, sessionId: string, text: string): Promise<void> {
    const part: Part = { type: 'text', text };
    const sent = rpc
      .request('_session/steering', { sessionId, prompt: blocksOf([part]), _meta: ONLY_INTO_A_TURN })
      .then((reply) => SteerReply.safeParse(reply).success || this.missed.push(part));
    this.inFlight = sent.catch(() => {});
    try {
      await sent;
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      throw new ReinsError('agent_error', `The agent refused the steer: ${wordsOf(error)}`, { uncertain: false });
    } finally {
      this.inFlight = undefined;
    }
  }
}
