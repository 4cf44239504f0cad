// The issue service on the real Claude Code, in a throwaway repository. Its model is scripted.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { agent, createRuntime } from 'agent-reins';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { serve } from '../issue-to-branch/service.mjs';
import { issueScript } from './issue-script.js';
import { createProject } from './project.js';

const { executable, resume } = parseArgs({
  options: { executable: { type: 'string' }, resume: { type: 'string' } },
}).values;
const root = realpathSync(resume ?? mkdtempSync(join(tmpdir(), 'reins-demo-')));
const [cwd, home, portFile] = ['project', 'home', 'port'].map((name) => join(root, name));
if (resume && !existsSync(portFile)) throw new Error(`${root} is no folder of this demo.`);
if (!resume) {
  for (const folder of [cwd, home]) mkdirSync(folder);
  createProject(cwd);
  const commit = 'git init && git add . && git -c user.name=Demo -c user.email=demo@localhost commit -m Start';
  execFileSync('sh', ['-c', commit], { cwd, env: { PATH: process.env.PATH, HOME: home }, stdio: 'pipe' });
}

// A stored session keeps the model's address, so the model comes back on the same port.
const model = await startScriptedModel(issueScript, { port: resume ? Number(readFileSync(portFile, 'utf8')) : 0 });
writeFileSync(portFile, new URL(model.url).port);
const { agent: kind, ...offline } = offlineOptions('claude', { model, home, executable });
const runtime = await createRuntime({
  store: join(root, 'issues.db'),
  stateDir: join(root, 'state'),
  sealKey: '0'.repeat(64), // the only secret here is a made-up key
  agents: { coder: agent(kind, offline), reviewer: agent(kind, offline) },
});

console.log(
  'A machine takes an issue to a branch with the real Claude Code. The model is scripted: no account, no cost.',
);
console.log(
  "Open the console, watch the workflow, and confirm its plan in the inbox. Ctrl-C removes the demo's files.",
);
console.log(`After \`kill -9 ${process.pid}\`, carry on with: npm run issue -- --resume ${root}\n`);
const issue = { id: 'issue-42', title: 'The median is wrong', body: 'median([2, 10, 9]) gives 2, not 9.', cwd };
await serve(runtime, { install: 'true', test: 'node median.test.js', usd: 5, roots: [root] }, [issue]);
await model.close();
rmSync(root, { recursive: true });
