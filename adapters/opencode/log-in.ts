import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import { type Client, Refusal, route } from './client.js';
import { type Envelope, unrenewable } from './credential.js';
import { dataOf } from './frames.js';
import { VAULT } from './gate-plugin.js';

const Stored = dataOf(z.object({ id: z.string() }));
const Answer = z.object({ output: z.boolean() });

/** Gives a server a credential that no variable can carry, and returns its id. A decoy first proves that it stays off the disk. */
export async function logIn(client: Client, envelope: Envelope, cwd: string): Promise<string> {
  const given = unrenewable(envelope);
  const ask = async (method: string, input: object): Promise<boolean> => {
    const path = route`/rpc/${VAULT}/${method}?location[directory]=${cwd}`;
    return (await client.read(Answer, 'POST', path, { input })).output;
  };
  const store = async (body: object): Promise<string> => (await client.read(Stored, 'POST', '/credential', body)).id;
  const staysInMemory = async (): Promise<boolean> => {
    await ask('open', {});
    const id = await store({ integrationID: VAULT, value: { type: 'key', key: randomUUID() } });
    return ask('holds', { id }).finally(() => client.call('DELETE', route`/credential/${id}`));
  };
  const isSafe = await staysInMemory().catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
  });
  if (isSafe) return store(given);
  throw new ReinsError('unsupported', 'This opencode would save auth.credential in a plain file. Pass { apiKey }.');
}
