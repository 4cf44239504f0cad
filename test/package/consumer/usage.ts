// Compiled, never run. Each expected error shows that a type is the real one rather than `any`.
import { claude, createRuntime, type TurnEnd } from 'agent-reins';

const runtime = await createRuntime({ agents: { coder: claude({ providerOptions: { maxTurns: 3 } }) } });
const turn = await (await runtime.startSession({ agent: 'coder' })).send('Go');
export const status: TurnEnd = (await turn.outcome()).status;

turn.observe().subscribe((event) => {
  if (event.type === 'message.delta') process.stdout.write(event.data.text);
  // @ts-expect-error: only some events have text.
  else process.stdout.write(event.data.text);
});

// @ts-expect-error: there is no such mode.
await runtime.startSession({ agent: 'coder', permissions: 'everything' });

// @ts-expect-error: native options are typed.
claude({ providerOptions: { maxTurns: 'three' } });
