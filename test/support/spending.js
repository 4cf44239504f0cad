import { MAKE } from './scripted.js';

/** A step of a scripted agent that reports the turn's usage so far. */
export const used = (usage) => ({
  emit: { type: 'usage', data: { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0, ...usage } },
});

export const spending = (outputTokens) => used({ outputTokens });

/** Model steps that each write 100 tokens and call a tool. */
export const steps = (count) => Array.from({ length: count }, (_, index) => [spending(100 * (index + 1)), MAKE]).flat();

/** The error of a call that must fail. */
export const failureOf = (call) =>
  call.then(
    () => Promise.reject(new Error('The call did not fail.')),
    (error) => error,
  );
