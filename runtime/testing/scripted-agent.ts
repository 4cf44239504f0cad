import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import {
  type Adapter,
  type AgentHost,
  BASE_CAPABILITIES,
  type Capabilities,
  type Connection,
  type Reply,
} from '../../adapters/index.js';
import { ReinsError } from '../index.js';
import { type AgentStep, checkSteps, ScriptedTurn } from './scripted-turn.js';

/** What the agent does with one prompt. It completes the turn after the last step. */
export type TurnScript = AgentStep | readonly AgentStep[];

/** Turns that are used in order, across sessions, or a function that chooses each. */
export type AgentScript = readonly TurnScript[] | ((prompt: string) => TurnScript | Promise<TurnScript>);

/** An adapter that runs in your process and follows a script. */
export interface ScriptedAgent extends Adapter {
  /** Every prompt so far. */
  readonly prompts: readonly string[];
  /** Every reply to its tool calls and questions so far, the permission mode's own included. */
  readonly replies: readonly Reply[];
}

/** All that an agent can declare, so that no option of the code under test is refused. */
export const EVERY_CAPABILITY: Capabilities = {
  ...(Object.fromEntries(Object.keys(BASE_CAPABILITIES).map((name) => [name, 'native'])) as unknown as Capabilities),
  structuredOutput: 'emulated',
  steer: 'emulated',
};

/** Native options are accepted and have no effect. */
export const ANY_OPTIONS = z.looseObject({});

/**
 * Makes an agent for tests, which starts no process and changes no file. Pass it in the runtime's `adapters`. Sessions
 * name it by its `kind`, which is `scripted` by default.
 *
 * @example
 * ```ts
 * import { createRuntime } from 'agent-reins';
 * import { scriptedAgent } from 'agent-reins/testing';
 *
 * const fake = scriptedAgent([[{ tool: 'Read' }, 'All is well.']]);
 * const runtime = await createRuntime({ adapters: [fake] });
 * const { text } = await runtime.run('Check the build', { agent: 'scripted' });
 * ```
 */
export function scriptedAgent(script: AgentScript, { kind = 'scripted' }: { kind?: string } = {}): ScriptedAgent {
  const queue = typeof script === 'function' ? [] : script.map(checkSteps);
  const prompts: string[] = [];
  const replies: Reply[] = [];

  async function stepsFor(prompt: string): Promise<AgentStep[]> {
    const count = prompts.push(prompt);
    const steps = typeof script === 'function' ? checkSteps(await script(prompt)) : queue.shift();
    if (steps) return steps;
    throw new ReinsError('agent_error', `The script has no turn for prompt ${count}. Add one.`, { retryable: false });
  }

  function connect(host: AgentHost): Connection {
    let current: ScriptedTurn | undefined;
    host.identify((!host.fork && host.resume) || { nativeId: randomUUID() });
    return {
      async prompt(turn) {
        const steps = await stepsFor(turn.prompt);
        turn.mark?.(randomUUID());
        current = new ScriptedTurn(turn, host, (reply) => replies.push(reply));
        void current.play(steps);
      },
      models: async () => [{ id: 'scripted', isDefault: true }],
      cancel: async () => current?.cancel(),
    };
  }

  return {
    kind,
    prompts,
    replies,
    capabilities: EVERY_CAPABILITY,
    runsNoCommands: true,
    providerOptions: ANY_OPTIONS,
    open: async (_, host) => connect(host),
  };
}
