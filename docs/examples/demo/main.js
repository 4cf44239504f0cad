// The real Claude Code fixes a failing test in a throwaway folder. Its model is scripted, unless --login is given.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { parseArgs } from 'node:util';
import { createRuntime, ReinsError } from 'agent-reins';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { createProject, runTest } from './project.js';
import { fixingScript } from './script.js';

const TASK = 'median.test.js fails. Fix median.js.';
const { login, executable } = parseArgs({
  options: { login: { type: 'boolean' }, executable: { type: 'string' } },
}).values;

const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-demo-')));
const [cwd, home] = ['project', 'home'].map((name) => join(root, name));
for (const folder of [cwd, home]) mkdirSync(folder);
const model = login ? undefined : await startScriptedModel(fixingScript(cwd));
const runtime = await createRuntime();
process.on('SIGINT', () => runtime.close());

try {
  console.log('Reins drives the real Claude Code, which fixes a failing test in a throwaway folder.');
  console.log(model ? 'The model is scripted and local: no account, no network, no cost.' : 'It uses your login.');
  createProject(cwd);
  console.log(`\n1. Before: ${runTest(cwd).report}`);
  console.log(`\n2. The task: ${TASK}\n`);
  await fix();
  const { passed, report } = runTest(cwd);
  console.log(`\n3. After: ${report}`);
  if (model) {
    console.log('\nThe CLI, its tools and the test were real. Only the model was scripted.');
    console.log('To run the same with your own login:  npm start -- --login');
    console.log('To run a task of your own:            npx reins run claude "TASK" --cwd FOLDER');
  }
  process.exitCode = passed ? 0 : 1;
} catch (error) {
  if (!(error instanceof ReinsError)) throw error;
  console.error(`\n${printable(error.message)}`);
  process.exitCode = 1;
} finally {
  await runtime.close();
  await model?.close();
  rmSync(root, { recursive: true, force: true });
}

async function fix() {
  const agent = model ? offlineOptions('claude', { model, home, executable }) : { agent: 'claude', executable };
  // A terminal holds one prompt at a time, and a real model may call several tools at once.
  let decided = Promise.resolve();
  const onRequest = (request, { signal }) => {
    decided = decided.then(() => decide(request, signal));
    return decided;
  };
  const session = await runtime.startSession({ ...agent, cwd, permissions: 'allow-reads', onRequest });
  const turn = await session.send(TASK);
  for await (const { type, data } of turn.events()) {
    if (type === 'message.delta') process.stdout.write(printable(data.text));
    if (type === 'message.completed') console.log();
    if (type === 'tool.started') console.log(printable(`• ${data.name} ${data.action?.paths?.[0] ?? ''}`));
  }
  const { error } = await turn.outcome();
  if (error) throw error;
}

async function decide({ kind, action, input }, signal) {
  if (kind === 'question') return { type: 'deny', reason: 'Use your own judgement.' };
  const subject = printable(action.diff ?? action.command ?? JSON.stringify(input)).trimEnd();
  console.log(`\nClaude Code asks for approval:\n${subject.replace(/^/gm, '│ ')}`);
  const approved = process.stdin.isTTY && process.stdout.isTTY ? await confirm(signal) : decideAlone();
  console.log();
  return { type: approved ? 'approve' : 'deny' };
}

async function confirm(signal) {
  const terminal = createInterface({ input: process.stdin, output: process.stdout, signal });
  terminal.on('SIGINT', () => runtime.close());
  const answer = await new Promise((resolve) => {
    terminal
      .on('close', () => resolve(''))
      .question('Allow? [y/N] ')
      .then(resolve, () => resolve(''));
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** What the script asks for is known. What a real model asks for needs a person. */
function decideAlone() {
  console.log(`There is no terminal to ask on, so the demo ${model ? 'approves' : 'denies'} it.`);
  return model !== undefined;
}

/** An agent's text must not reach a terminal with control characters in it. Paths are shown from the project. */
function printable(text) {
  return text.replaceAll(`${cwd}/`, '').replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, '\ufffd');
}
