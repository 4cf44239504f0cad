import { scripted } from './scripted.js';

/** A step that runs a command. */
export const command = (text) => ({ tool: 'shell', action: { type: 'command', command: text } });

/** Starts a session, and gives a function that says whether a command or a step `runs`, `asks` or is `refused` in it. */
export async function judge({ cwd, store, ...options }) {
  let step;
  let wasAsked;
  const { start } = await scripted(() => [step], { cwd, store });
  const onRequest = () => {
    wasAsked = true;
    return { type: 'deny' };
  };
  const session = await start({ ...options, onRequest });
  return async (given) => {
    [step, wasAsked] = [typeof given === 'string' ? command(given) : given, false];
    const { denied, error } = await (await session.send('Go')).outcome();
    if (error) throw error;
    return wasAsked ? 'asks' : denied.length > 0 ? 'refused' : 'runs';
  };
}
