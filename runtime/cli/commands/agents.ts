import { type Command, Option } from 'commander';
import { type AgentInfo, type Auth, type KindInfo, type PermissionMode, ReinsError, type Rules } from '../../index.js';
import { readSecret } from '../asking/read-secret.js';
import { parseJson } from '../asking/read-text.js';
import { storingIn, storingOption } from '../conversation-flag.js';
import { EXIT } from '../exit-codes.js';
import { shellWord, suggest } from '../ids.js';
import { ruleOptions, rulesIn } from '../rule-flags.js';
import { printList } from '../table.js';
import { type CommonFlags, type Context, usageError, withRuntime } from '../with-runtime.js';
import { type BudgetFlags, budgetOf, budgetOptions } from './budget-flags.js';
import {
  type About,
  checkpointsOption,
  define,
  jsonOption,
  MODES_HELP,
  permissionsOption,
  usageLimitOption,
} from './define.js';

interface AddFlags extends CommonFlags, BudgetFlags, Rules {
  auth?: string;
  model?: string;
  permissions?: PermissionMode;
  executable?: string;
  checkpoints?: boolean;
  storeConversation?: boolean;
  onUsageLimit?: 'fail' | 'wait';
  replace?: boolean;
}

/** For each sort of credential: its word on the command line, and its name if it is a secret. */
const AUTH_TYPES: Record<KindInfo['defaultAuth'], { word: string; secret?: string }> = {
  subscription: { word: 'subscription' },
  inherit: { word: 'inherit' },
  apiKey: { word: 'api-key', secret: 'API key' },
  oauthToken: { word: 'oauth-token', secret: 'OAuth token' },
  credential: { word: 'credential', secret: 'JSON credential' },
};

const ADD: About = {
  summary: 'store an agent',
  description:
    'Store an agent: a kind with its own credential, defaults and home folder. A secret is asked for without being ' +
    'shown, or read from stdin. It is stored encrypted.',
  notes: MODES_HELP,
  examples: [
    'reins agents add work claude --auth api-key --model sonnet',
    'pass show openai | reins agents add reviewer codex --auth api-key',
    'reins run reviewer "Review src/"',
  ],
};

const LIST: About = {
  summary: 'list the stored agents',
  description: 'List the stored agents. No secret is shown.',
  examples: ['reins agents list', 'reins agents list --json'],
};

const REMOVE: About = {
  summary: 'remove a stored agent',
  description: 'Remove a stored agent. Its sessions stay, and its home folder goes with the last of them.',
  examples: ['reins agents remove work'],
};

/** Adds `reins agents` and its commands. */
export function addAgentsCommand(program: Command): void {
  const group = program
    .command('agents')
    .summary('add, list and remove stored agents')
    .description('Keep agents under names of your own, each with its own credential and defaults.')
    .addHelpText('after', `\nExamples:\n  ${[ADD, LIST, REMOVE].map(({ examples }) => examples[0]).join('\n  ')}`);
  define(group, 'add <name> <kind>', ADD, [
    new Option('--auth <type>', "api-key, oauth-token, credential, subscription or inherit (default: the kind's own)"),
    new Option('--model <name>', "the model (default: the kind's own)"),
    permissionsOption(),
    ...ruleOptions(),
    ...budgetOptions('each of its sessions'),
    new Option('--executable <path>', 'the program, if it is not the usual one on the PATH'),
    checkpointsOption(),
    storingOption(),
    usageLimitOption(),
    new Option('--replace', 'replace all the settings of an agent of this name'),
  ]).action((name: string, kind: string, flags: AddFlags) =>
    withRuntime(flags, (context) => add(context, name, kind, flags)),
  );
  define(group, 'list', LIST, [jsonOption()]).action((flags: CommonFlags) =>
    withRuntime(flags, (context) => list(context, flags)),
  );
  define(group, 'remove <name>', REMOVE).action((name: string, flags: CommonFlags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      await runtime.agents.remove(name);
      screen.note(`Removed the agent ${name}.`);
      return EXIT.completed;
    }),
  );
}

async function add(context: Context, name: string, kindName: string, flags: AddFlags): Promise<number> {
  const { runtime, screen } = context;
  const kinds = runtime.agents.kinds();
  const kind = kinds.find((each) => each.kind === kindName);
  // The word is not repeated, as it may be a key in the wrong place.
  if (!kind) throw usageError(`The kind must be one of: ${kinds.map((each) => each.kind).join(', ')}.`);
  if (!flags.replace && (await runtime.agents.list()).some((agent) => agent.name === name)) {
    throw new ReinsError('conflict', `The agent "${name}" exists. Choose another name, or pass --replace.`);
  }
  const { model, permissions, executable, checkpoints, onUsageLimit } = flags;
  const auth = flags.auth === undefined ? undefined : await authOf(context, kind, flags.auth);
  const { home } = await runtime.agents.save({
    name,
    kind: kindName,
    budget: budgetOf(flags),
    auth,
    model,
    permissions,
    rules: rulesIn(flags),
    executable,
    checkpoints,
    onUsageLimit,
    ...storingIn(flags),
  });
  screen.note(`Stored the agent ${name}. Check it with: ${suggest(context, `doctor ${shellWord(name)}`)}`);
  const login = kind.home?.login?.command;
  if (typeof auth !== 'object' && login) {
    screen.note(`It has no key, and a home of its own. To log in there:\n  HOME=${shellWord(home)} ${login}`);
  }
  return EXIT.completed;
}

async function authOf(context: Context, { kind, credentials }: KindInfo, word: string): Promise<Auth> {
  const offered = ['subscription', 'inherit', ...new Set(credentials.map(({ auth }) => auth))] as const;
  const type = offered.find((each) => AUTH_TYPES[each].word === word);
  if (!type) {
    const words = offered.map((each) => AUTH_TYPES[each].word).join(', ');
    throw usageError(`For ${kind}, --auth takes one of: ${words}. The secret itself is asked for, or read from stdin.`);
  }
  if (type === 'subscription' || type === 'inherit') return type;
  const secret = await readSecret(AUTH_TYPES[type].secret as string, context);
  if (type === 'credential') return { credential: parseJson(secret, 'The credential', { secret: true }) };
  if (/\s/.test(secret)) throw usageError(`The ${AUTH_TYPES[type].secret} has spaces or several lines. Give it alone.`);
  return type === 'apiKey' ? { apiKey: secret } : { oauthToken: secret };
}

async function list({ runtime, screen }: Context, { json }: CommonFlags): Promise<number> {
  const defaults = new Map(runtime.agents.kinds().map(({ kind, defaultAuth }) => [kind, defaultAuth]));
  printList(screen, await runtime.agents.list(), json, {
    headings: ['NAME', 'KIND', 'AUTH', 'PERMISSIONS', 'MODEL'],
    row: ({ name, kind, authType = defaults.get(kind), permissions, model = '-' }: AgentInfo) => [
      name,
      kind,
      authType ? AUTH_TYPES[authType].word : '-',
      permissions ?? '-',
      model,
    ],
    empty: 'No stored agents. `reins agents add` stores one.',
  });
  return EXIT.completed;
}
