import { type Adapter, ReinsError, restrictionsIn } from '../../machines/contract/index.js';
import { secretsIn } from '../shared/environment.js';
import { refuseRules } from '../shared/rules.js';
import { type HarnessAgent, type HarnessAgentLike, traitsOf } from './harness-agent.js';

export type { HarnessAgentLike };

/** The options of `harnessAdapter`. */
export interface HarnessOptions {
  /** The name to start its sessions by. Default: `harness:` and the harness's id, such as `harness:pi`. */
  kind?: string | undefined;
  /**
   * The credentials that you gave the harness itself, as in `createPi({ auth })`, where Reins cannot see them. They are
   * redacted from events. Those in your program's variables and in the agent's `headers` are redacted anyway.
   */
  secrets?: readonly string[] | undefined;
}

const REFUSED = [
  ...['cwd', 'workspace', 'executor', 'seed', 'copyLogin', 'trustWorkspace', 'checkpoints'],
  ...['executable', 'env', 'inheritEnv', 'auth', 'model', 'maxFrameBytes'],
];

/** Makes an adapter, for the `adapters` of `createRuntime`, of an AI SDK `HarnessAgent`. */
export function harnessAdapter(agent: HarnessAgentLike, options: HarnessOptions = {}): Adapter {
  const traits = traitsOf(agent);
  const { kind = `harness:${agent.harnessId}`, secrets = [], ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) {
    throw new ReinsError(
      'invalid_options',
      `harnessAdapter() takes only "kind" and "secrets", not "${unknown}". Set that on the HarnessAgent.`,
    );
  }
  if (!Array.isArray(secrets) || secrets.some((secret) => typeof secret !== 'string'))
    throw new ReinsError('invalid_options', 'The "secrets" of harnessAdapter() must be a list of strings.');
  const hidden = [...traits.secrets, ...secretsIn(secrets)];
  return {
    kind,
    // A getter, so that printing the adapter does not show them.
    get secrets() {
      return hidden;
    },
    capabilities: {
      resume: traits.resumable ? 'native' : 'unsupported',
      // An agent that does not ask is refused by `check`, which can say how to make it.
      permissions: 'native',
      rules: 'emulated',
      denyReason: 'native',
      usage: 'native',
    },
    reportsUsageLate: true,
    refuses: {
      options: REFUSED,
      instead: 'The HarnessAgent has its own sandbox, model and credentials. Set them there.',
    },
    check({ permissions, rules }) {
      if (traits.unasked)
        refuseRules(restrictionsIn(rules), `the HarnessAgent of "${kind}" acts without asking. ${traits.unasked}`);
      refuseRules(
        restrictionsIn(rules, 'network', 'tool'),
        `"${kind}" may fetch, and run a tool, without asking. Restrict that on the HarnessAgent`,
      );
      if (!traits.unasked || permissions === 'allow-all') return;
      throw new ReinsError(
        'unsupported',
        `The HarnessAgent of "${kind}" acts without asking, so ${permissions} would not hold. ${traits.unasked}, or set "permissions" to allow-all.`,
      );
    },
    open: async ({ rules }, host) =>
      (await import('./open.js')).openHarness(agent as HarnessAgent, traits, host, restrictionsIn(rules).length > 0),
  };
}
