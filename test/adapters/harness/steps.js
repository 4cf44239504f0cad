import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

export const bash = (command) => ({ name: 'bash', input: { command } });
export const write = (file_path, content = 'text') => ({ name: 'write', input: { file_path, content } });
export const calls = (...toolCalls) => ({ toolCalls });
export const outcomeOf = async (session, prompt, options) => (await session.send(prompt, options)).outcome();

/** All that the model was last told. */
export const heard = (model) => model.requests.at(-1).messages.map(({ text }) => text);

/** The home of a case's one sandbox. */
export const homeIn = (root) =>
  join(
    root,
    readdirSync(root).find((name) => !name.startsWith('store')),
  );
export const projectIn = (root) => join(homeIn(root), 'work/project');

/** Resolves with the first event of a type. */
export async function first(source, type) {
  for await (const event of source.events()) if (event.type === type) return event;
}

/** Has another process open a stored session and run a turn. */
export function inAnotherHost(plan) {
  const args = [join(import.meta.dirname, 'host.js'), JSON.stringify(plan)];
  return new Promise((resolve) => execFile(process.execPath, args, (error) => resolve(error?.signal ?? error)));
}
