import { randomBytes } from 'node:crypto';
import { type AgentHost, type ProcessSpec, type Program, ReinsError } from '../../machines/contract/index.js';
import { jsonLines } from '../shared/json-lines.js';
import { redactor } from '../shared/redact.js';
import { printedBy, versionIn } from '../shared/version.js';
import { Client } from './client.js';
import { type OpencodeSettings, PASSWORD_VARIABLE } from './options.js';

/** opencode 2. */
export const OPENCODE: Program = {
  label: 'opencode',
  command: 'opencode',
  tested: '2.2.5',
  alsoTested: ['2.1.2'],
  install: 'npm install -g @opencode/cli',
};

/** With `--stdio` the server ends with its input, and keeps its password from the commands that it runs. */
const SERVE = ['serve', '--stdio', '--hostname=127.0.0.1', '--port=0'];

/** Servers that set up a new database at the same moment collide, and all but one of them exit. */
const DATABASE_COLLISION = /SqlError|SQLiteError|DrizzleQueryError/;
const MAX_LAUNCHES = 3;

type Command = Omit<ProcessSpec, 'args' | 'onLine'>;

/** Starts a server that only this session knows the password of, and resolves once it listens. */
export async function startServer(
  settings: OpencodeSettings,
  env: Record<string, string>,
  host: AgentHost,
  launches = 1,
): Promise<Client> {
  const { executable = OPENCODE.command, maxFrameBytes } = settings;
  const command: Command = { command: executable, env, installHint: OPENCODE.install };
  const password = randomBytes(32).toString('hex');
  const redact = redactor([password]);
  let announce: (url: string) => void;
  const listening = new Promise<string>((resolve) => {
    announce = resolve;
  });
  const emit: AgentHost['emit'] = (event) => host.emit(redact(event));
  const server = await host.spawn({
    ...command,
    args: SERVE,
    env: { ...env, [PASSWORD_VARIABLE]: password },
    onLine: jsonLines(({ url }) => typeof url === 'string' && announce(url), emit),
  });
  const ended = server.ended.then((error) => ReinsError.fromJSON(redact(error.toJSON())));

  const url = await Promise.race([listening, ended]);
  if (url instanceof ReinsError) {
    const again = launches < MAX_LAUNCHES && DATABASE_COLLISION.test(url.message);
    if (again) return startServer(settings, env, host, launches + 1);
    await refuseVersionOne(command, host);
    throw url;
  }
  const port = /^http:\/\/127\.0\.0\.1:(\d+)\/?$/.exec(url)?.[1];
  if (!port) {
    throw new ReinsError('protocol', `opencode listens on ${redact(url)}, and not on 127.0.0.1. Check "executable".`);
  }
  return new Client({ port: await host.reachPort(Number(port)), password, ended, maxFrameBytes, signal: host.signal });
}

/** Version 1 is another program, with another API. It refuses our arguments, which looks like any other failure to start. */
async function refuseVersionOne(command: Command, host: AgentHost): Promise<void> {
  const version = versionIn(await printedBy(host, { ...command, args: ['--version'] }), OPENCODE);
  if (!version?.startsWith('1.')) return;
  throw new ReinsError(
    'not_installed',
    `The "opencode" kind needs the server of opencode 2, and found ${version}. Run: ${OPENCODE.install}\nOr keep version 1, ` +
      `and use the "acp" kind with providerOptions: { command: 'opencode', args: ['acp'] }.`,
  );
}
