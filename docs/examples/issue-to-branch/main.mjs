// In a git repository: node main.mjs [ISSUE.md...]
// The file's name is the issue's id, and its first line is the title.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { parse } from 'node:path';
import { claude, codex, createRuntime } from 'agent-reins';
import { serve } from './service.mjs';

const cwd = process.cwd();
const issues = await Promise.all(
  process.argv.slice(2).map(async (file) => {
    const bytes = await readFile(file);
    if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file} is not UTF-8. Save it as that.`);
    const [title = '', ...body] = bytes
      .toString()
      .trim()
      .split(/\r\n?|\n/);
    if (!title) throw new Error(`${file} is empty.`);
    return { id: parse(file).name, title: title.replace(/^#+\s+/, ''), body: body.join('\n').trim(), cwd };
  }),
);

const runtime = await createRuntime({
  store: 'issues.db',
  agents: { coder: claude({ auth: 'inherit' }), reviewer: codex({ auth: 'inherit' }) },
  limits: { processes: 4 },
});
await serve(runtime, { install: 'npm ci', test: 'npm test', usd: 5, roots: [cwd] }, issues);
