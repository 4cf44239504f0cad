import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Auth } from '../../../machines/adapter.js';
import { ReinsError } from '../../../machines/errors.js';
import { checkAccount, checkLoadedSettings } from '../../claude/billing-guard.js';
import { type Account, NativeSettings } from '../../claude/frames.js';
import { foldersFromRoot } from '../../instructions.js';
import { parseJsonObject } from '../../json-lines.js';
import { type JsonRpc, RpcError } from '../../json-rpc.js';

const Identity = z.object({ kind: z.string(), detail: z.string().optional(), plan: z.string().optional() });
const AuthStatus = z.object({
  state: z.string(),
  accounts: z.array(z.object({ _meta: z.object({ claudeCode: Identity }) })).default([]),
});

/** Refuses a route in a trusted repository's settings. They are read here, as the adapter reports none. */
export async function checkRepositorySettings(auth: Auth, cwd: string): Promise<void> {
  for (const folder of foldersFromRoot(cwd)) {
    for (const name of ['settings.json', 'settings.local.json']) {
      const source = join(folder, '.claude', name);
      // The adapter itself refuses to start on a file that Claude Code cannot parse.
      const text = await readFile(source, 'utf8').catch(() => '');
      const settings = NativeSettings.parse(parseJsonObject(text.trim()) ?? {});
      checkLoadedSettings(auth, { sources: [{ source, settings }] });
    }
  }
}

/** Refuses a started adapter that has no credential, or would use another than `auth` says. */
export async function checkLogin(auth: Auth, rpc: JsonRpc): Promise<void> {
  const reply = await rpc.request('auth/status', {}).catch((error) => {
    if (!(error instanceof RpcError)) throw error;
  });
  const status = AuthStatus.safeParse(reply).data;
  const identity = status?.accounts[0]?._meta.claudeCode;
  if (identity) checkAccount(auth, accountOf(identity));
  else if (status?.state === 'unauthenticated') checkAccount(auth, { apiProvider: 'firstParty', tokenSource: 'none' });
  else if (auth !== 'inherit') {
    const cause = 'claude-agent-acp did not say which credential it uses';
    throw new ReinsError('billing_route', `${cause}. Update it, or pass auth: 'inherit' to use whatever is set up.`);
  }
}

/** Claude Code's own account of its credential, as far as the adapter's summary gives it back. */
function accountOf({ kind, detail, plan }: z.output<typeof Identity>): Account {
  const apiProvider = 'firstParty';
  if (kind === 'api_key') return { apiProvider, apiKeySource: detail ?? 'a saved key' };
  if (kind !== 'account') return { apiProvider: kind };
  return plan ? { apiProvider, subscriptionType: plan } : { apiProvider, tokenSource: 'CLAUDE_CODE_OAUTH_TOKEN' };
}
