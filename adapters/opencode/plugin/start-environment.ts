/** The part of Bun's foreign function interface that is used here. A pointer is a number. */
interface Ffi {
  dlopen(library: string, symbols: object): { symbols: CLibrary };
}

interface CLibrary {
  getenv(name: Buffer): number | null;
  strlen(text: number): bigint;
  memset(start: number, byte: number, length: bigint): void;
}

const FFI = 'bun:ffi';

/** musl answers to glibc's name too. */
const C_LIBRARY = process.platform === 'darwin' ? '/usr/lib/libSystem.B.dylib' : 'libc.so.6';

const SYMBOLS = {
  getenv: { args: ['ptr'], returns: 'ptr' },
  strlen: { args: ['ptr'], returns: 'u64' },
  memset: { args: ['ptr', 'i32', 'u64'], returns: 'void' },
};

/**
 * Blanks variables in the environment that this process started with, which `ps` shows to every process of the user.
 * opencode takes its password and a key in no other way. `process.env` keeps the values that it has.
 */
export async function blankAtStart(names: readonly string[]): Promise<void> {
  const { dlopen }: Ffi = await import(/* webpackIgnore: true */ FFI);
  const { getenv, strlen, memset } = dlopen(C_LIBRARY, SYMBOLS).symbols;
  for (const name of names) {
    const start = getenv(Buffer.from(`${name}\0`));
    if (!start) continue;
    // Until a variable is assigned, Bun reads it from this memory.
    const value = process.env[name];
    if (value !== undefined) process.env[name] = Buffer.from(value).toString();
    memset(start, 0, strlen(start));
  }
}
