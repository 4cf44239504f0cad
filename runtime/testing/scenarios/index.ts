import { delayOf, EVERY_TIMEOUT, exploreLifecycle, type Move, resultOf, wayTo } from '../../../machines/graph/index.js';
import type { TurnMachineOutput } from '../../../machines/index.js';
import { agent, type Runtime, type TurnEnd } from '../../index.js';
import type { SimulatedClock } from '../simulated-clock.js';
import { describeEnding } from './describe-ending.js';
import { PUPPET, Rig } from './rig.js';

export { Rig };

/** What a scenario gives your code. */
export interface ScenarioContext {
  runtime: Runtime;
  clock: SimulatedClock;
}

/** One way in which a turn can end. */
export interface TurnScenario {
  name: string;
  status: TurnEnd;
  /** The turn machine's word for why. */
  cause: TurnMachineOutput['cause'];
  /** Whether the agent was given the prompt. */
  prompted: boolean;
  /** Whether the session is retired afterwards. */
  retires: boolean;
  /**
   * Calls your code with a new runtime, in which the first turn ends in this way and later ones complete. Settles as
   * your code does, once the runtime is closed.
   */
  run<Result>(yourCode: (context: ScenarioContext) => Result | Promise<Result>): Promise<Result>;
}

/** What the scenarios must know of your code. */
export interface ScenarioOptions {
  /** The agents that it names. They all stand for the scenario's agent, even a built-in kind's name. */
  agents?: readonly string[];
  /** If its turns have a schema, a value that fits. That adds the scenario of an answer that does not. */
  output?: unknown;
}

/** A scenario for every way in which the machines can end a turn. */
export function turnScenarios({ agents = ['scripted'], output }: ScenarioOptions = {}): TurnScenario[] {
  const answer = JSON.stringify(output) ?? 'Done.';
  const timeouts = EVERY_TIMEOUT;
  const vertices = exploreLifecycle({
    inputs: [{ timeouts, idleMs: 1, failStop: false, anonymous: true }],
    // Your code decides whether a turn has an id, a schema, a budget, checkpoints and a wait for a usage limit. One request at a time reaches every ending.
    allow: ({ address, event }, { tree }) =>
      !(event.type === 'agent.refused' && address === 'session/turn' && !tree[address]?.hasTag('awaitsAdmission')) &&
      !needsLimits(event) &&
      !(
        event.named ||
        event.budgeted ||
        event.repairs ||
        event.waitsForLimit ||
        event.checkpointed ||
        event.needsSurvey ||
        event.unlisted ||
        event.id === 'b'
      ) &&
      event.output?.isWritten !== false &&
      !(event.review && (output === undefined || tree['session/turn']?.context.stop)) &&
      !(tree['session/turn']?.matches({ active: 'reviewing' }) && event.output !== 'misfit'),
  });
  const declared = Object.fromEntries(agents.map((name) => [name, agent(PUPPET, { timeouts })]));

  const scenarios = new Map<string, TurnScenario>();
  for (const edge of vertices.flatMap(({ edges }) => edges)) {
    const finish = edge.result.effects.find(({ actor, type }) => actor === 'turn' && type === 'finish');
    if (!finish) continue;
    const ending = finish.params as TurnMachineOutput;
    const prompted = edge.from.state.ledger.turn?.prompted === true;
    const name = describeEnding(ending, prompted, edge.move);
    if (scenarios.has(name)) continue;
    const moves = [...wayTo(edge.from), edge].map(({ move }) => move);
    const afterSend = moves.slice(moves.findLastIndex(({ event }) => event.type === 'send') + 1);
    scenarios.set(name, {
      name,
      status: ending.status as TurnEnd,
      cause: ending.cause,
      prompted,
      retires: ending.retire,
      run: async (yourCode) => play(await Rig.create(declared, answer), afterSend, yourCode),
    });
  }
  return [...scenarios.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** Waiting in line, sleeping, parking and rewinding do not happen to a caller's first turn of a runtime that has no limits. */
function needsLimits(event: Move['event']): boolean {
  return (
    (event.type === 'send' && event.route !== 'direct') ||
    event.type === 'sleep' ||
    event.type === 'rewind' ||
    event.type === 'queue.held' ||
    delayOf(event) === 'idle'
  );
}

async function play<Result>(
  rig: Rig,
  moves: Move[],
  yourCode: (context: ScenarioContext) => Result | Promise<Result>,
): Promise<Result> {
  try {
    const caught = rig.catchTurn().then(() => true);
    const result = (async () => yourCode({ runtime: rig.runtime, clock: rig.clock }))();
    if (!(await Promise.race([caught, result.then(() => false)]))) {
      throw new Error('Your code ended without sending a prompt, so the scenario did not happen.');
    }
    for (const move of moves) {
      if (move.event.review) rig.answerInProse();
      else if (resultOf(move.event)?.id !== 'review') await rig.perform(move);
    }
    rig.free();
    return await result;
  } finally {
    rig.free();
    await rig.runtime.close();
    await rig.store.close();
  }
}
