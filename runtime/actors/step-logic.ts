import { type AnyActorScope, fromPromise, type PromiseActorLogic } from 'xstate';
import { SECRET_OPTIONS } from '../../machines/index.js';
import { ReinsError, type Runtime } from '../index.js';
import { refuseCluster } from './agent-logic.js';
import { marked, STEP_KINDS } from './marks.js';
import { effectKey, scopes } from './workflow-scope.js';
import { hideInput } from './xstate-internals.js';

/** A promise actor whose options are its input over the defaults, and whose `id` is its `effectKey` unless they have one. */
export function stepLogic<Output, Input extends object | undefined, Options>(
  logicName: keyof typeof STEP_KINDS,
  runtime: Runtime,
  defaults: object,
  work: (options: Options, signal: AbortSignal, owner: string | undefined) => Promise<Output>,
): PromiseActorLogic<Output, Input> {
  refuseCluster(runtime, logicName);
  const logic = fromPromise<Output, Input>(async ({ input = {}, self, signal }) => {
    const secret = SECRET_OPTIONS.find((name) => name in input);
    if (secret) {
      const message = `"${secret}" in the input of "${self.id}" would be stored unsealed. Move it to the actor's defaults.`;
      throw new ReinsError('invalid_options', message);
    }
    const given = [defaults, input].flatMap(Object.entries).filter(([, value]) => value !== undefined);
    const options = { id: effectKey(self), ...Object.fromEntries(given) };
    return work(options as Options, signal, scopes.get(self.system)?.owner);
  });
  const hidden = {
    ...logic,
    getInitialSnapshot(scope: AnyActorScope, input: Input) {
      hideInput(scope.self);
      const fields = Object.entries(input ?? {}).filter(([, value]) => value !== undefined);
      const withheld = fields.map(([name, value]) => [name, SECRET_OPTIONS.includes(name) ? null : value]);
      return logic.getInitialSnapshot(scope, Object.fromEntries(withheld));
    },
  };
  return marked(hidden, STEP_KINDS[logicName]);
}
