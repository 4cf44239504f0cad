// Runs inside a project that has installed the package, and prints what happened.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { createRuntime } from 'agent-reins';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';

const [home, store, file_path] = ['home', 'agents.db', 'hello.txt'].map((name) => resolve(name));
mkdirSync(home);
const model = await startScriptedModel([
  { toolCalls: [{ name: 'Write', input: { file_path, content: 'Hello' } }] },
  'From the library.',
  'From the command.',
]);
const options = offlineOptions('claude', { model, home });

const runtime = await createRuntime({ store });
const { text } = await runtime.run('Write a greeting', { ...options, permissions: 'allow-edits' });
const { stdout } = await promisify(execFile)(
  resolve('node_modules/.bin/reins'),
  ['run', 'claude', 'Say something', '--auth', 'inherit', '--store', store],
  { env: { ...options.env, ANTHROPIC_API_KEY: options.auth.apiKey } },
);
const sessions = await runtime.listSessions();
await runtime.close();
await model.close();

console.log(
  JSON.stringify({
    node: process.version,
    library: text,
    written: readFileSync(file_path, 'utf8'),
    command: stdout,
    storedSessions: sessions.length,
    outsideAttempts: model.outsideAttempts,
  }),
);
