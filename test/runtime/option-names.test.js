// The library names the options. The actors, the HTTP API and the command line must use its names.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as actors from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { checkout, readJson } from '../setup/checkout.js';
import { scratch } from '../support/puppet.js';
import { commit } from '../support/repository.js';
import { served } from './http/support.js';

/** What every way to start a session must take. */
const EVERYWHERE = 'cwd workspace model permissions rules budget onUsageLimit checkpoints storeConversation'.split(' ');

/** A value that no option takes, so that each call fails with what it makes of the name. */
const ODD = 0n;

/** The library's calls, each as a function of its options. */
async function library() {
  const cwd = scratch();
  commit(cwd, { file: 'text' });
  const { runtime, start, run, api } = await served(undefined, { cwd, stateDir: scratch() });
  const [session, worktree] = await Promise.all([start(), runtime.createWorktree({ cwd })]);
  const calls = {
    start,
    run: (options) => run('Go', options),
    send: (options) => session.send('Go', options),
    fork: (options) => session.fork(options),
    rewind: (options) => session.rewind('turn', options),
    ask: (options) => runtime.ask({ title: 'Go?', ...options }),
    saveAgent: (options) => runtime.agents.save({ name: 'work', kind: 'scripted', ...options }),
    listSessions: (filter) => runtime.listSessions(filter),
    listRequests: (filter) => runtime.listRequests(filter),
    listWorkflows: (filter) => runtime.listWorkflows(filter),
    usage: (query) => runtime.usage(query),
    raise: (to) => runtime.budgets.raise('night', to),
    prune: (policy) => runtime.prune(policy),
    createWorktree: (options) => runtime.createWorktree(options),
    exec: (options) => worktree.exec('true', options),
    commit: (options) => worktree.commit('Done', options),
  };
  return { calls, runtime, api, cwd, session, worktree };
}

const faultOf = (call, name) =>
  call({ [name]: ODD }).then(
    () => 'ignored',
    ({ message }) => message,
  );

/** Those of some names that a call does not check as its options. */
async function unknownTo(call, names) {
  const unknown = [];
  for (const name of names) if (!(await faultOf(call, name)).includes(`"${name}":`)) unknown.push(name);
  return unknown;
}

test("each actor hands its input to the library's call, which refuses a misspelt option", async () => {
  const { calls, runtime, cwd, session, worktree } = await library();
  const defaults = { agent: 'scripted', cwd };
  const rows = [
    [actors.fromTurn(runtime, defaults), { prompt: 'Go' }, 'run', [...EVERYWHERE, 'output', 'timeoutMs']],
    [actors.fromSession(runtime, defaults), {}, 'start', EVERYWHERE],
    [actors.fromAsk(runtime), { title: 'Go?' }, 'ask', ['body', 'questions', 'owner']],
    [actors.fromFork(runtime), { sessionId: session.id }, 'fork', ['at', 'model', 'permissions', 'rules', 'budget']],
    [actors.fromRewind(runtime), { sessionId: session.id, turnId: 'turn' }, 'rewind', ['files', 'force', 'id']],
    [actors.fromWorktree(runtime), {}, 'createWorktree', ['cwd', 'branch', 'base', 'copy', 'setup', 'id']],
    [actors.fromExec(runtime), { worktree: worktree.id, command: 'true' }, 'exec', ['timeoutMs', 'id']],
    [actors.fromCommit(runtime), { worktree: worktree.id, message: 'Done' }, 'commit', ['author', 'id']],
  ];
  for (const [logic, input, call, names] of rows) {
    const invoke = (more) => toPromise(createActor(logic, { input: { ...input, ...more } }).start());
    for (const name of [...names, 'misspelt']) {
      expect(await faultOf(invoke, name), `${name} of ${call}`).toBe(await faultOf(calls[call], name));
    }
    expect(await unknownTo(invoke, [...names, 'misspelt']), call).toEqual(['misspelt']);
  }
});

/** For an operation: the call behind it, and the fields that are its arguments or the protocol's own. */
const OPERATIONS = {
  startSession: ['start'],
  chat: ['start', 'messages', 'trigger', 'messageId'],
  sendPrompt: ['send', 'prompt', 'cwd'],
  forkSession: ['fork'],
  rewindSession: ['rewind', 'turnId'],
  addAgent: ['saveAgent'],
  updateAgent: ['saveAgent'],
  listSessions: ['listSessions'],
  listRequests: ['listRequests', 'limit'],
  listWorkflows: ['listWorkflows'],
  getUsage: ['usage'],
  raiseBudget: ['raise'],
  createWorktree: ['createWorktree'],
  execInWorktree: ['exec', 'command'],
  commitWorktree: ['commit', 'message'],
};

test("each field of the HTTP API has the library's name and choices", async () => {
  const { calls, api } = await library();
  const { paths, components } = (await api.get('/openapi.json')).body;
  const resolved = (schema) => components.schemas[schema.$ref?.split('/').at(-1)] ?? schema;
  const operations = Object.values(paths).flatMap(Object.values);
  const fieldsOf = (id) => {
    const { requestBody, parameters = [] } = operations.find(({ operationId }) => operationId === id);
    if (requestBody) return resolved(requestBody.content['application/json'].schema).properties;
    return Object.fromEntries(parameters.filter((one) => one.in === 'query').map(({ name, schema }) => [name, schema]));
  };
  for (const [id, [call, ...own]] of Object.entries(OPERATIONS)) {
    const fields = fieldsOf(id);
    expect((await unknownTo(calls[call], Object.keys(fields))).sort(), id).toEqual(own.sort());
    for (const [name, schema] of Object.entries(fields)) {
      const [, choices] = /expected one of (".*")/.exec(await faultOf(calls[call], name)) ?? [];
      if (choices) expect(resolved(schema).enum, `${name} of ${id}`).toEqual(choices.split('|').map(JSON.parse));
    }
  }
  expect(Object.keys(fieldsOf('startSession'))).toEqual(expect.arrayContaining(EVERYWHERE));
});

/** Flags that are about the terminal or the store. */
const OWN_FLAGS = ['help', 'store', 'json', 'inspect', 'wait', 'full'];

/** The option that a flag sets, where that is nested or the flag takes other units. */
const SETS = {
  ...{ allow: 'rules', ask: 'rules', deny: 'rules', sandbox: 'executor', setupTimeout: 'timeouts' },
  ...{ budgetTokens: 'budget', budgetId: 'budget', onExceeded: 'budget' },
};

const OF_A_SESSION = {
  ...{ session: 'id', continue: 'id', worktree: 'workspace', inWorktree: 'workspace' },
  ...{ branch: 'workspace', base: 'workspace', copy: 'workspace', setup: 'workspace' },
};

/** For a command: the call behind it, what its other flags set, and null for a flag that sets no option. */
const COMMANDS = {
  run: ['run', { ...OF_A_SESSION, schema: 'output' }],
  chat: ['start', OF_A_SESSION],
  fork: ['fork'],
  rewind: ['rewind'],
  'agents add': ['saveAgent', { replace: null }],
  sessions: ['listSessions'],
  requests: ['listRequests', { session: 'sessionId' }],
  'workflows list': ['listWorkflows'],
  usage: ['usage'],
  'budgets raise': ['raise'],
  prune: ['prune', { olderThan: 'maxAgeMs', maxSize: 'maxBytes' }],
  'worktree create': ['createWorktree'],
  'worktree exec': ['exec', { timeout: 'timeoutMs' }],
  'worktree commit': ['commit', { message: null }],
};

async function optionsSetBy(command) {
  const bin = join(checkout, readJson(checkout, 'package.json').bin.reins);
  const { stdout } = await promisify(execFile)(process.execPath, [bin, ...command.split(' '), '--help']);
  const sets = { ...SETS, ...COMMANDS[command][1] };
  return [...stdout.matchAll(/^ {2}(?:-\w, )?--(?:no-)?([\w-]+)/gm)]
    .map(([, flag]) => flag.replace(/-(\w)/g, (_, letter) => letter.toUpperCase()))
    .filter((name) => !OWN_FLAGS.includes(name) && sets[name] !== null)
    .map((name) => sets[name] ?? name);
}

test("each flag of the command line has the library's name", async () => {
  const { calls } = await library();
  const required = { run: EVERYWHERE, chat: EVERYWHERE, 'agents add': EVERYWHERE.slice(2), rewind: ['files'] };
  for (const [command, [call]] of Object.entries(COMMANDS)) {
    const names = await optionsSetBy(command);
    expect(await unknownTo(calls[call], names), command).toEqual([]);
    expect(names, command).toEqual(expect.arrayContaining(required[command] ?? []));
  }
});
