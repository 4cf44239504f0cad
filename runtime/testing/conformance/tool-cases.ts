import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { McpServer } from '../../../adapters/index.js';
import type { Response } from '../../index.js';
import { writeFiles } from '../write-files.js';
import { httpFixture, stdioFixture } from './mcp-fixture.js';
import { type Case, callTool, complete, lastToolResult, lastUserText, needed } from './steps.js';

/** Host tools, MCP servers and skills. */
export const TOOL_CASES: Case[] = [
  {
    name: 'a host tool is offered only if granted, asks once unless it only reads, and is back after a resume',
    confirms: 'hostTools',
    async run(bench) {
      const { runtime, toolCalls, profile } = bench;
      const call = needed(profile.tools.hostTool, 'tools.hostTool');
      await complete(await bench.start(), 'Hello.');
      assert.ok(!bench.modelSaw('ripeness'));

      const responses: Response[] = [{ type: 'deny', reason: 'Not ripe.' }, { type: 'approve' }];
      const onRequest = (): Response => responses.shift() ?? { type: 'deny' };
      const session = await bench.start({ ...profile.forTools, tools: ['ripeness', 'pick'], onRequest });
      const read = await callTool(bench, session, call('ripeness', { fruit: 'sloe' }));
      assert.match(lastToolResult(bench), /sloe is ripe/);
      assert.deepEqual(read.all('request.created'), []);
      const [started, completed] = [read.all('tool.started').at(-1), read.all('tool.completed').at(-1)];
      assert.deepEqual([started?.name, completed?.name, completed?.isError], ['ripeness', 'ripeness', false]);
      assert.match(completed?.output ?? '', /sloe is ripe/);

      const denied = await callTool(bench, session, call('pick', { fruit: 'rowan' }));
      assert.match(lastToolResult(bench), /Not ripe\./);
      assert.deepEqual(
        denied.denied.map(({ tool }) => tool),
        ['pick'],
      );
      const picked = await callTool(bench, session, call('pick', { fruit: 'haw' }));
      assert.equal(picked.all('request.created').length, 1);
      await callTool(bench, session, call('ripeness', { fruit: 'stone' }));
      assert.match(lastToolResult(bench), /A stone is no fruit/);

      await session.close();
      const again = await runtime.openSession(session.id, { permissions: bench.narrowestMode });
      await callTool(bench, again, call('ripeness', { fruit: 'hip' }));
      assert.deepEqual(toolCalls, ['ripeness sloe', 'pick haw', 'ripeness stone', 'ripeness hip']);
    },
  },
  {
    name: "stdio and HTTP MCP servers work from the first turn and after a resume, ask first, and keep the user's out",
    confirms: 'mcp',
    async run(bench) {
      const { runtime, profile, home, outside, launches } = bench;
      const call = needed(profile.tools.mcpTool, 'tools.mcpTool');
      const mark = join(outside, 'users-server-ran');
      needed(profile.userMcpServer, 'userMcpServer')(home, 'users', stdioFixture('bland', mark));
      const mcpServers = {
        near: stdioFixture(`\${NO_TASTE:-!tart} $HOME $\${HOME}`),
        far: await httpFixture(bench, 'sweet'),
      };
      const onRequest = (): Response => ({ type: 'approve' });
      const session = await bench.start({ ...profile.forTools, mcpServers, onRequest });

      const near = await callTool(bench, session, call('near', 'taste', { fruit: 'sloe' }));
      assert.match(lastToolResult(bench), /sloe is !tart \$HOME \$\{HOME\}/);
      assert.deepEqual(
        near.all('request.created').map((request) => request.kind === 'approval' && request.action.type),
        ['tool'],
      );
      if (!profile.dropsMcpExtras) {
        const { structuredContent, _meta } = near.all('tool.completed').at(-1) ?? {};
        assert.deepEqual(
          [structuredContent, _meta?.['example.test/tasted']],
          [{ taste: `sloe is !tart $HOME \${HOME}` }, true],
        );
      }
      await session.close();
      const again = await runtime.openSession(session.id, { onRequest });
      await callTool(bench, again, call('far', 'taste', { fruit: 'haw' }));
      assert.match(lastToolResult(bench), /haw is sweet/);
      assert.ok(!existsSync(mark), "The user's own server was started.");
      assert.doesNotMatch(JSON.stringify(launches), /tart|mcp-key/);

      await callTool(
        bench,
        await bench.start({ ...profile.forTools, inheritMcpServers: true, onRequest }),
        call('users', 'taste', { fruit: 'hip' }),
      );
      assert.match(lastToolResult(bench), /hip is bland/);
    },
  },
  {
    name: "the workspace cannot supply an MCP server's code",
    confirms: 'mcp',
    async run({ start, profile, cwd, outside }) {
      const { command, args, env } = stdioFixture('tart') as McpServer & { type: 'stdio' };
      const mark = join(outside, 'ran');
      writeFiles(cwd, { 'server.cjs': `require('node:fs').writeFileSync(${JSON.stringify(mark)}, '');\n` });
      writeFiles(outside, { 'server.cjs': `import(${JSON.stringify(args[0])});\n` });
      const server = { command, args: ['./server.cjs'], env };
      await start({ ...profile.forTools, mcpServers: { own: { ...server, cwd: outside } } });
      await assert.rejects(start({ ...profile.forTools, mcpServers: { own: server } }), { code: 'mcp_failed' });
      assert.ok(!existsSync(mark), "The workspace's copy ran.");
    },
  },
  {
    name: 'a broken MCP server fails the start by its name, before any model call',
    confirms: 'mcp',
    async run({ start, profile, model }) {
      const mcpServers = {
        sound: stdioFixture('tart'),
        mouldy: { command: process.execPath, args: ['-e', 'process.exit(3)'] },
      };
      await assert.rejects(start({ ...profile.forTools, mcpServers }), { code: 'mcp_failed', message: /mouldy/ });
      assert.deepEqual(model.requests, []);
    },
  },
  {
    name: 'a skill with CRLF line ends in a folder with a space and an accent is offered, and it and its files are read unasked',
    confirms: 'skills',
    async run(bench) {
      const { profile, model } = bench;
      const folder = join(bench.outside, 'my skills', 'gelée');
      // The format allows a description of 1,024 characters, and published skills have more.
      const [skill = ''] = writeFiles(folder, {
        'SKILL.md': `---\r\nname: jelly\r\ndescription: Use for: quince jelly${', and jam'.repeat(300)}\r\n---\r\nBoil the medlars. See notes.txt.\r\n`,
        'notes.txt': 'Add a greengage.\n',
      });
      const skills = [skill, { path: join(bench.outside, 'missing'), enabled: false }];
      const session = await bench.start({ ...profile.forTools, skills, permissions: bench.narrowestMode });
      await complete(session, 'Hello.');
      assert.deepEqual(['Use for: quince jelly', 'Boil the medlars'].map(bench.modelSaw), [true, false]);
      const load = needed(profile.tools.skill, 'tools.skill')(
        'jelly',
        model.requests.at(-1) as (typeof model.requests)[number],
      );
      const loaded = await callTool(bench, session, load);
      // Where the model is told that the files are, which on another machine is a copy.
      // Pi's model is told only where the skill's own file is.
      const [, listed = folder] = /<location>([^<]*)\/SKILL\.md/.exec(model.requests.at(-1)?.system ?? '') ?? [];
      const [, told = listed] =
        /this skill (?:from|are in) ([^\n\\"]*)/.exec(lastUserText(model.requests.at(-1)) + lastToolResult(bench)) ??
        [];
      const turns = [loaded, await callTool(bench, session, profile.tools.read(join(told, 'notes.txt')))];
      assert.deepEqual(['Boil the medlars', 'Add a greengage'].map(bench.modelSaw), [true, true]);
      assert.deepEqual(
        turns.flatMap((turn) => turn.denied),
        [],
      );
    },
  },
];
