/** The keys of a chat. */
export const KEYS = `Keys:
  Enter      send; while the agent works, steer it
  Tab        queue for after this turn
  \\ Enter    start another line, as Alt-Enter does
  Up, Down   go through what you have typed
  Esc        cancel the turn
  Ctrl-C     drop what you are typing, or cancel
  Ctrl-D     leave, as /exit does`;

/** What ends a chat, in its place among the prompts. */
export const LEAVE = '/exit';

const COMMANDS = { help: ['/help'], leave: [LEAVE, '/quit'] };

/** Whether a line is meant for Reins. Any other that starts with a slash is a prompt. */
export function isCommand(line: string, command: keyof typeof COMMANDS): boolean {
  return COMMANDS[command].includes(line);
}
