import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Executor } from '../../../adapters/executors/executor.js';
import { secretsIn } from '../../../adapters/shared/environment.js';
import { type JsonObject, parseJsonObject } from '../../../adapters/shared/json-lines.js';
import { pathsWithin } from '../../../adapters/shared/workspace-paths.js';
import { type Files, type HomeLayout, type RefreshToken, ReinsError } from '../../../machines/contract/index.js';
import type { ResolvedOptions } from '../options/session-config.js';
import { keychainLogin } from './keychain.js';

/** Shorter strings in a login are names and dates, which everyday text may hold. */
const MIN_TOKEN_LENGTH = 20;

/** Writes an adapter's bootstrap files and then the caller's seed files into a home. What is right already is not written. */
export async function provision(
  files: Files,
  home: string,
  layout: HomeLayout,
  seed: Record<string, string> = {},
): Promise<void> {
  const { bootstrap = {}, merges = [] } = layout;
  const names = new Set([...Object.keys(bootstrap), ...Object.keys(seed)]);
  const writes = [...names].map(async (name): Promise<[path: string, text: string][]> => {
    const path = await insideHome(files, home, name);
    const before = await files.read(path);
    const text = merges.includes(name)
      ? merged(path, before, [bootstrap[name], seed[name]])
      : (seed[name] ?? before ?? bootstrap[name]);
    return text === undefined || text === before ? [] : [[path, text]];
  });
  for (const [path, text] of (await Promise.all(writes)).flat()) await files.write(path, text);
}

/** The file on this machine that `copyLogin` names, if any. */
export function loginToLend(
  { login }: HomeLayout,
  { copyLogin: source, storedAgent }: ResolvedOptions,
): string | undefined {
  if (!source || !login) return undefined;
  if (source !== true) return 'file' in source ? source.file : join(source.home, login.file);
  if (storedAgent) return join(storedAgent.home, login.folder, login.file);
  return join(movedLoginFolders(login)[0] || join(homedir(), login.folder), login.file);
}

/** The values of those of a login's variables that the host has set. An empty one stands for the usual folder. */
export function movedLoginFolders({ variable = [] }: NonNullable<HomeLayout['login']>): string[] {
  return [variable].flat().flatMap((name) => process.env[name] ?? []);
}

/** Copies a local login into a home that Reins has made, until the launch ends, and gives its secrets. */
export async function lendLogin(
  executor: Executor,
  home: string,
  layout: HomeLayout,
  options: ResolvedOptions,
): Promise<string[]> {
  const { login } = layout;
  const file = loginToLend(layout, options);
  if (!file || !login) return [];
  const text =
    (await fromKeychain(login, options)) ??
    (await readFile(file, 'utf8').catch(({ code }: NodeJS.ErrnoException) => {
      throw new ReinsError(
        'auth',
        `There is no login to copy at ${file} (${code}). Run \`${login.command}\`, or name it in "copyLogin".`,
      );
    }));
  const path = await insideHome(executor.files, home, join(login.folder, login.file));
  await executor.removeAtEnd(path);
  await executor.files.write(path, login.refreshToken ? unrenewable(text, login.refreshToken) : text);
  return secretsIn(parseJsonObject(text.trim())).filter((secret) => secret.length >= MIN_TOKEN_LENGTH);
}

/** macOS finds the keychain under `HOME`, so an agent with another one cannot. A stored agent's login is a file for that reason. */
async function fromKeychain(
  login: NonNullable<HomeLayout['login']>,
  { copyLogin: source, storedAgent }: ResolvedOptions,
): Promise<string | undefined> {
  if (!login.keychain || !source) return undefined;
  if (source === true) return storedAgent ? undefined : keychainLogin(login.keychain, movedLoginFolders(login)[0]);
  if ('file' in source) return undefined;
  return keychainLogin(login.keychain, source.home === join(homedir(), login.folder) ? undefined : source.home);
}

/**
 * An agent that renewed its copy would void the original. Copying the new token back would not help after a crash or with
 * two borrowers, and would let a sandbox write the user's login.
 */
function unrenewable(text: string, { key, except = [] }: RefreshToken): string {
  const login = parseJsonObject(text.trim());
  if (!login) return text;
  const reusable = except.map((name) => login[name]);
  return JSON.stringify(login, function (this: unknown, name, value) {
    return name === key && typeof value === 'string' && !reusable.includes(this) ? '' : value;
  });
}

/** An agent can leave a link in its home, to have the next launch write elsewhere. */
async function insideHome(files: Files, home: string, name: string): Promise<string> {
  const path = join(home, name);
  const isFile = ((await files.typeOf(path)) ?? 'file') === 'file';
  if (isFile && (await pathsWithin(files, home, [path]))) return path;
  throw new ReinsError('launch_failed', `${path} is not a plain file inside the session's home. Remove it.`);
}

function merged(path: string, before: string | undefined, layers: (string | undefined)[]): string | undefined {
  const own = parseJsonObject(before?.trim() || '{}');
  if (!own)
    throw new ReinsError('launch_failed', `${path} is not a JSON object, so nothing can be merged into it. Mend it.`);
  const result = layers.reduce((base, layer) => mergeJson(base, parseJsonObject(layer?.trim() ?? '') ?? {}), own);
  return before !== undefined && isDeepStrictEqual(result, own) ? before : `${JSON.stringify(result, null, 2)}\n`;
}

function mergeJson(base: JsonObject, over: JsonObject): JsonObject {
  const isObject = (value: unknown): value is JsonObject => Object(value) === value && !Array.isArray(value);
  const entries = Object.entries(over).map(([key, value]) => {
    const before = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isObject(before) && isObject(value) ? mergeJson(before, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}
