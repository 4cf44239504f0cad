import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const rule = (fields) =>
  `[[rule]]\r\n${Object.entries(fields)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\r\n`)
    .join('')}`;
const shell = (commandPrefix, decision, priority) =>
  rule({ toolName: 'run_shell_command', commandPrefix, decision, priority });

async function startWith(files, options) {
  const agent = await realAgent('acp:gemini', { script: () => 'Done.', files });
  const session = await agent.start({ permissions: 'allow-all', onRequest: () => ({ type: 'deny' }), ...options });
  /** What becomes of one call. */
  const attempt = async (name, input, turnOptions) => {
    agent.model.add(call(name, input));
    const [request] = (await runTurn(session, 'Go', turnOptions)).all('request.created');
    if (request) return request.askRule ? 'asks by rule' : 'asks';
    return agent.model.requests.at(-1).toolResults[0].isError ? 'refused' : 'runs';
  };
  return { agent, attempt, run: (command, more) => attempt('run_shell_command', { command }, more) };
}

test("the user's policies and an untrusted repository's settings restrict every mode", async () => {
  const { agent, attempt, run } = await startWith({
    'home/.gemini/policies/mine.toml': [
      shell('mkdir', 'deny', 100),
      shell('touch asked', 'ask_user', 100),
      shell('touch asked fine', 'allow', 200),
      rule({ toolName: 'read_file', argsPattern: '"file_path":"[^"]*\\.env"', decision: 'ask_user', priority: 5 }),
      rule({ toolName: 'glob', decision: 'deny', priority: 5, modes: ['plan'] }),
    ].join(''),
    'workspace/.gemini/settings.json': `// Ours\r\n${JSON.stringify({
      tools: { exclude: ['web_fetch'], confirmationRequired: ['write_file'], allowed: ['run_shell_command'] },
      context: { fileFiltering: { customIgnoreFilePaths: ['.aiignore'] } },
    })}`,
    'workspace/.aiignore': 'one.txt\n',
    'workspace/.geminiignore': 'two.txt\n',
    'workspace/one.txt': 'marzipan',
    'workspace/two.txt': 'marzipan',
    'workspace/prod.env': 'marzipan',
    'workspace/note.txt': 'loquat',
  });
  const read = (file_path, more) => attempt('read_file', { file_path }, more);

  expect(await run('true && mkdir made')).toBe('refused');
  expect(await run('true; touch asked')).toBe('asks by rule');
  expect([existsSync(join(agent.cwd, 'made')), existsSync(join(agent.cwd, 'asked'))]).toEqual([false, false]);
  expect(await run('touch asked fine')).toBe('runs');
  expect(await run('touch asked fine', { permissions: 'allow-reads' })).toBe('asks');
  expect(await attempt('write_file', { file_path: 'new.txt', content: '' })).toBe('asks by rule');
  expect(await read('prod.env')).toBe('asks by rule');
  expect(await read('prod.env', { permissions: 'read-only' })).toBe('refused');
  expect([await read('one.txt'), await read('two.txt'), await read('note.txt')]).toEqual([
    'refused',
    'refused',
    'runs',
  ]);
  expect(agent.model.requests[0].tools).toContain('glob');
  expect(agent.model.requests[0].tools).not.toContain('web_fetch');
  expect(JSON.stringify(agent.model.requests)).not.toContain('marzipan');
}, 60_000);

test('a list of the only tools holds, and what it allows still asks', async () => {
  const tools = { core: ['read_file', 'invoke_agent', 'run_shell_command(ls)'] };
  const { agent, run } = await startWith(
    { 'workspace/.gemini/settings.json': { tools } },
    { permissions: 'allow-reads' },
  );
  expect([await run('ls'), await run('ls; touch made')]).toEqual(['asks', 'refused']);
  expect(agent.model.requests[0].tools.toSorted()).toEqual(['read_file', 'run_shell_command']);
}, 60_000);
