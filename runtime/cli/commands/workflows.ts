import { type Command, Option } from 'commander';
import type { WorkflowInfo, WorkflowStatus } from '../../index.js';
import { parseJson, readText } from '../asking/read-text.js';
import { EXIT } from '../exit-codes.js';
import { findWorkflow, findWorkflowToChange, idWord, shortId } from '../ids.js';
import { ago, type Listing, printLatest, processOf } from '../table.js';
import { type CommonFlags, type Context, usageError, withRuntime } from '../with-runtime.js';
import { describeState, statusOf } from '../workflows/describe-workflow.js';
import { followWorkflow } from '../workflows/follow-workflow.js';
import { showWorkflow } from '../workflows/show-workflow.js';
import { type About, define, jsonOption, limitOption } from './define.js';

interface ListFlags extends CommonFlags {
  status?: WorkflowStatus;
  machine?: string;
  owner?: string;
  needsInput?: true;
  limit?: number;
}

const STATUSES: WorkflowStatus[] = ['active', 'completed', 'failed', 'cancelled'];

const LIST: About = {
  summary: 'list them (the default)',
  description: 'List workflows, the latest first. An active one is running in PROCESS, or else suspended.',
  examples: [
    'reins workflows',
    'reins workflows --needs-input',
    "reins workflows --status failed --json | jq -r '.[].id'",
  ],
  isDefault: true,
};

const SHOW: About = {
  summary: 'print where one stands, or follow it',
  description: "Print a workflow's state, timers and data, the sessions of its steps, and the requests that wait.",
  examples: ['reins workflows show issue-42', 'reins workflows show issue-42 --follow'],
  exitCodes: `With --follow, it exits with ${EXIT.failed} if the workflow has failed or been cancelled.`,
};

const SEND: About = {
  summary: 'send one an event',
  description:
    "Store an event for a workflow's machine, which gets it once: now, or when it is carried on. The data is a JSON " +
    "object of the event's other fields, or - to read that from stdin.",
  examples: [`reins workflows send issue-42 ci.passed '{"run": 7}'`, 'reins workflows send issue-42 retry'],
};

const CANCEL: About = {
  summary: 'end one for good',
  description: 'End a workflow for good, whoever runs it. Its turns are cancelled, and its requests withdrawn.',
  examples: ['reins workflows cancel issue-42'],
};

const DELETE: About = {
  summary: 'delete one that has ended',
  description: 'Delete a workflow that has ended, so that its id can start afresh. Its sessions stay.',
  examples: ['reins workflows delete issue-42'],
};

const TABLE: Omit<Listing<WorkflowInfo>, 'empty'> = {
  headings: ['ID', 'MACHINE', 'STATUS', 'PROCESS', 'UPDATED', 'STATE'],
  row: (info) => [
    shortId(info.id),
    info.machine,
    statusOf(info),
    processOf(info),
    ago(info.updatedAt),
    describeState(info.state),
  ],
};

/** Adds `reins workflows` and its commands. */
export function addWorkflowsCommand(program: Command): void {
  const examples = [LIST, SHOW, SEND, CANCEL].map(({ examples }) => examples[0]);
  const group = program
    .command('workflows')
    .summary('see and steer workflows')
    .description('See and steer the workflows that programs keep in this store, without their code.')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', `\nExamples:\n  ${examples.join('\n  ')}`);
  define(group, 'list', LIST, [
    new Option('--status <status>', `only those that are ${STATUSES.join(', ')}`).choices(STATUSES),
    new Option('--machine <id>', "only this machine's"),
    new Option('--owner <name>', 'only those that were started with this owner'),
    new Option('--needs-input', 'only those that wait for a response'),
    limitOption(),
    jsonOption(),
  ]).action((flags: ListFlags) => withRuntime(flags, (context) => list(context, flags)));
  define(group, 'show <workflow>', SHOW, [
    new Option('-f, --follow', 'print each change until it has ended, and then how it ended'),
    jsonOption('write it as a JSON object; with --follow, one a line'),
  ]).action((given: string, flags: CommonFlags & { follow?: boolean }) =>
    withRuntime(flags, async (context) => {
      const workflow = await context.runtime.workflow((await findWorkflow(context.runtime, given)).id);
      return (flags.follow ? followWorkflow : showWorkflow)(context, workflow, flags);
    }),
  );
  define(group, 'send <workflow> <type> [data]', SEND).action(
    (given: string, type: string, data: string | undefined, flags: CommonFlags) =>
      withRuntime(flags, (context) => send(context, given, type, data)),
  );
  define(group, 'cancel <workflow>', CANCEL).action((given: string, flags: CommonFlags) =>
    withRuntime(flags, (context) => context.stop.race(context.screen.during('Cancelling', cancel(context, given)))),
  );
  define(group, 'delete <workflow>', DELETE).action((given: string, flags: CommonFlags) =>
    withRuntime(flags, (context) => remove(context, given)),
  );
}

async function list({ runtime, screen }: Context, flags: ListFlags): Promise<number> {
  const { status, machine, owner, needsInput } = flags;
  const isNarrowed = [status, machine, owner, needsInput, flags.limit].some((value) => value !== undefined);
  const empty = isNarrowed ? 'No workflows match.' : "No workflows. Pass --store with your program's store.";
  const read = (limit?: number): Promise<WorkflowInfo[]> =>
    runtime.listWorkflows({ status, machine, owner, needsInput, limit });
  await printLatest(screen, flags, read, { ...TABLE, empty });
  return EXIT.completed;
}

async function send({ runtime, screen, stop }: Context, given: string, type: string, data = '{}'): Promise<number> {
  const { id, live } = await findWorkflowToChange(runtime, given);
  const fields = parseJson(data === '-' ? await readText(process.stdin, 'Stdin', stop.cancel) : data, 'The data');
  if (typeof fields !== 'object' || fields === null || Array.isArray(fields) || 'type' in fields) {
    throw usageError(`The data must be a JSON object with no "type", such as '{"run": 7}'.`);
  }
  await (await runtime.workflow(id)).send({ ...fields, type });
  screen.note(
    live
      ? `Sent to workflow ${idWord(id)}.`
      : `Workflow ${idWord(id)} is suspended. It gets the event when it goes on.`,
  );
  return EXIT.completed;
}

async function cancel({ runtime, screen }: Context, given: string): Promise<number> {
  const workflow = await runtime.workflow((await findWorkflowToChange(runtime, given)).id);
  const name = idWord(workflow.id);
  if (await workflow.cancel()) screen.note(`Cancelled workflow ${name}.`);
  else screen.note(`Workflow ${name} had already ended as ${(await workflow.info()).status}.`);
  return EXIT.completed;
}

async function remove({ runtime, screen }: Context, given: string): Promise<number> {
  const { id } = await findWorkflowToChange(runtime, given);
  await (await runtime.workflow(id)).delete();
  screen.note(`Deleted workflow ${idWord(id)}. Its sessions stay.`);
  return EXIT.completed;
}
