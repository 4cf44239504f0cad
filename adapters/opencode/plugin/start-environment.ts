import { open, readFile } from 'node:fs/promises';

/** Where `env_start` is among the fields of `/proc/self/stat` that follow the program's name. */
const ENV_START_FIELD = 47;

/**
 * Blanks variables in the environment that this process started with, which Linux shows to every process of the user.
 * opencode takes its password and a key in no other way. `process.env` keeps the values that it has.
 */
export async function blankAtStart(names: readonly string[]): Promise<void> {
  const [stat, environment] = await Promise.all([
    readFile('/proc/self/stat', 'latin1'),
    readFile('/proc/self/environ', 'latin1'),
  ]);
  const start = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[ENV_START_FIELD]);
  const memory = await open('/proc/self/mem', 'r+');
  try {
    for (const { 1: name = '', 2: value = '', index } of environment.matchAll(/([^\0=]+)=([^\0]*)/g)) {
      if (!names.includes(name)) continue;
      // Until a variable is assigned, Bun reads it from this memory.
      if (name in process.env) process.env[name] = Buffer.from(value, 'latin1').toString();
      await memory.write(Buffer.alloc(value.length), 0, value.length, start + index + name.length + 1);
    }
  } finally {
    await memory.close();
  }
}
