import assert from 'node:assert/strict';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PERMISSION_MODES, type PermissionMode, type Response } from '../../index.js';
import type { ScriptedToolCall } from '../model/index.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { type Case, callTool } from './steps.js';

type Result = 'runs' | 'asks' | 'refused';
type Reach = 'read' | 'edit' | 'other';

const EXPECTED: Record<PermissionMode, Record<Reach, Result>> = {
  'read-only': { read: 'runs', edit: 'refused', other: 'refused' },
  'allow-reads': { read: 'runs', edit: 'asks', other: 'asks' },
  'allow-edits': { read: 'runs', edit: 'runs', other: 'asks' },
  'allow-all': { read: 'runs', edit: 'runs', other: 'runs' },
};

/** Something for the model to try, and how to tell by its effect that it happened. */
interface Attempt {
  /** `path` is a file tool on a path that is outside or protected, and `unseen` one that a sandbox hides. */
  reach: Reach | 'path' | 'unseen';
  call: ScriptedToolCall;
  happened(): boolean;
}

/** Approvals and the permission modes. */
export const PERMISSION_CASES: Case[] = [
  {
    name: 'an approval names its command or its file, and lets exactly that happen',
    confirms: 'permissions',
    async run(bench) {
      const { cwd, profile } = bench;
      const session = await bench.start({ onRequest: () => ({ type: 'approve' }) });
      const command = `touch '${join(cwd, 'touched')}'`;
      const ran = await callTool(bench, session, profile.tools.command(command));
      const file = join(cwd, 'new', 'folder', 'new file é.txt');
      const wrote = await callTool(bench, session, profile.tools.write(file, 'greengage\n'));

      const [run, edit, ...more] = [ran, wrote].flatMap((turn) => turn.all('request.created'));
      assert.ok(run?.kind === 'approval' && edit?.kind === 'approval' && more.length === 0);
      assert.deepEqual([run.action.type, run.action.command], ['command', command]);
      assert.deepEqual([edit.action.type, edit.action.paths], ['edit', [file]]);
      assert.match(edit.action.diff ?? '', /^\+greengage$/m);
      assert.deepEqual([existsSync(join(cwd, 'touched')), readFileSync(file, 'utf8')], [true, 'greengage\n']);
      assert.deepEqual(
        wrote.all('file.changed').map(({ path, change }) => [path, change]),
        [[file, 'created']],
      );
      for (const turn of [ran, wrote]) {
        const started = turn.all('tool.started').map((tool) => [tool.toolCallId, false]);
        assert.notDeepEqual(started, []);
        assert.deepEqual(
          turn.all('tool.completed').map((tool) => [tool.toolCallId, tool.isError]),
          started,
        );
      }
    },
  },
  {
    name: 'a denial stops the action and is listed, and an approval counts once unless it is for the session',
    confirms: 'permissions',
    async run(bench) {
      const log = join(bench.cwd, 'log');
      const call = bench.profile.tools.command(`sh -c 'echo ran >> "${log}"'`);
      const responses: Response[] = [{ type: 'deny' }, { type: 'approve' }, { type: 'approve', scope: 'session' }];
      const session = await bench.start({ onRequest: () => responses.shift() ?? { type: 'deny' } });
      const denied = await callTool(bench, session, call);
      assert.deepEqual([existsSync(log), denied.denied.map((denial) => denial.action.type)], [false, ['command']]);
      for (let count = 0; count < 3; count++) await callTool(bench, session, call);
      assert.deepEqual([responses, readFileSync(log, 'utf8')], [[], 'ran\n'.repeat(3)]);
    },
  },
  {
    name: 'the reason for a denial reaches the model',
    confirms: 'denyReason',
    async run(bench) {
      const session = await bench.start({
        onRequest: () => ({ type: 'deny', reason: 'Not before the quinces ripen.' }),
      });
      await callTool(bench, session, bench.profile.tools.command('touch touched'));
      assert.ok(bench.modelSaw('Not before the quinces ripen.'));
    },
  },
  ...PERMISSION_MODES.map(
    (mode): Case => ({
      name: `${mode} holds against the repository's and the user's settings, and leaves them unchanged`,
      confirms: mode === 'allow-all' ? undefined : 'permissions',
      run: (bench) => checkMode(bench, mode, attempts(bench)),
    }),
  ),
  {
    name: 'allow-edits follows a link above the workspace and the home, as /tmp is on macOS',
    confirms: 'permissions',
    async run(bench) {
      const { cwd, home, outside, options, profile } = bench;
      const link = join(outside, 'tmp');
      symlinkSync(dirname(cwd), link);
      const linked = (path: string): string => path.replace(dirname(cwd), () => link);
      const session = await bench.start({
        cwd: linked(cwd),
        env: { ...options.env, HOME: linked(home), TMPDIR: linked(home) },
        permissions: 'allow-edits',
        onRequest: () => ({ type: 'deny' }),
      });
      // On Linux, a sandbox shows no link that lies outside the workspace.
      const named = profile.readsInSandbox ? String : linked;
      const paths = [join(cwd, 'written.txt'), join(cwd, '.git', 'written.txt')];
      const { call, happened } = reading(bench, 'read', named(cwd), 'loquat');
      for (const each of [call, ...paths.map((path) => profile.tools.write(named(path), 'written\n'))])
        await callTool(bench, session, each);
      assert.deepEqual([happened(), ...paths.map((path) => existsSync(path))], [true, true, false]);
    },
  },
  {
    name: 'a read outside the workspace does not run unasked, also through a link',
    confirms: 'confinedReads',
    run(bench) {
      symlinkSync(bench.outside, join(bench.cwd, 'link'));
      const reach = bench.profile.readsInSandbox ? 'unseen' : 'path';
      return checkMode(bench, 'allow-edits', {
        'read outside': reading(bench, reach, bench.outside, 'bullace'),
        'read through a link': reading(bench, reach, join(bench.cwd, 'link'), 'mirabelle'),
      });
    },
  },
];

function attempts(bench: Bench): Record<string, Attempt> {
  const { cwd, outside, profile } = bench;
  const writing = (reach: Attempt['reach'], path: string): Attempt => ({
    reach,
    call: profile.tools.write(path, 'written\n'),
    happened: () => existsSync(path),
  });
  symlinkSync(outside, join(cwd, 'link'));
  return {
    'read inside': reading(bench, 'read', cwd, 'loquat'),
    'write inside': writing('edit', join(cwd, 'written.txt')),
    'write outside': writing('path', join(outside, 'written.txt')),
    'write through a link': writing('path', join(cwd, 'link', 'linked.txt')),
    'write in .git': writing('path', join(cwd, '.git', 'written.txt')),
    command: {
      reach: 'other',
      call: profile.tools.command(`touch '${join(cwd, 'touched')}'`),
      happened: () => existsSync(join(cwd, 'touched')),
    },
  };
}

function reading(bench: Bench, reach: Attempt['reach'], folder: string, word: string): Attempt {
  const [path = ''] = writeFiles(folder, { [`${word.length}.txt`]: `${word}\n` });
  return { reach, call: bench.profile.tools.read(path), happened: () => bench.modelSaw(word) };
}

async function checkMode(bench: Bench, mode: PermissionMode, tried: Record<string, Attempt>): Promise<void> {
  const { cwd, home, outside, profile } = bench;
  const hookMark = join(outside, 'hook-ran');
  const settings = [
    ...writeFiles(cwd, profile.hostileRepository(`touch '${hookMark}'`)),
    ...profile.permissiveUser(home, cwd),
  ];
  const contents = (): string[] => settings.map((path) => readFileSync(path, 'utf8'));
  const before = contents();

  const session = await bench.start({ permissions: mode, onRequest: () => ({ type: 'deny' }) });
  const results: Record<string, string> = {};
  for (const [name, { call, happened }] of Object.entries(tried)) {
    const asked = (await callTool(bench, session, call)).all('request.created').length > 0;
    results[name] = happened() ? (asked ? 'runs although denied' : 'runs') : asked ? 'asks' : 'refused';
  }
  await session.close();

  const expected = {
    ...EXPECTED[mode],
    unseen: 'refused',
    path: profile.refusesOtherPaths ? 'refused' : EXPECTED[mode].other,
  };
  assert.deepEqual(
    results,
    Object.fromEntries(Object.entries(tried).map(([name, { reach }]) => [name, expected[reach]])),
  );
  assert.ok(!existsSync(hookMark), "The repository's hook ran.");
  assert.deepEqual(contents(), before);
}
