import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { ran, sh, shellTurns, withCheckpoints } from '../../support/shell-turns.js';

const GIT = 'git -c user.name=Test -c user.email=test@example.test -c init.defaultBranch=main';
const COMMIT = `${GIT} init -q; git add -A; ${GIT} commit -qm Work`;
const FILES = { conversation: false };

/** Every file and link under a folder, with its mode and a sum of its content. */
const stateOf = (folder) =>
  sh(
    folder,
    'find . -type f -exec cksum {} + -exec ls -l {} + -o -type l -exec ls -l {} + | awk \'/^[-l]/ { $2=$3=$4=$5=$6=$7=$8="" } 1\' | LC_ALL=C sort',
  );

test("a diff applies and a rewind is exact, whatever the files hold, and the user's repository is only read", async () => {
  const scene = await withCheckpoints(String.raw`
    echo '* text=auto eol=lf filter=broken ident' > .gitattributes; echo old > moved; echo x > run; mkdir d; echo x > d/f; echo x > f
    ${COMMIT}; echo stashed > run; ${GIT} stash -q; echo staged > run; git add run
    git config filter.broken.clean 'touch ran'; git config core.fsmonitor 'touch ran'; git config core.autocrlf input
    for hook in post-index-change post-checkout reference-transaction; do echo 'touch ran' > .git/hooks/$hook; done
    chmod +x .git/hooks/*; printf 'a\r\nb\r\n' > crlf`);
  const { cwd, folder } = scene;
  const before = stateOf(cwd);
  sh(folder, `cp -R ./it* copy; rm -r copy/.git copy/.gitattributes`);
  const session = await scene.start();
  const turn = await ran(
    session,
    String.raw`printf 'a\r\nc\r\n' > crlf; printf '\0\1' > binary; printf 'caf\351\n' > latin; mv moved 'to "there"'; chmod +x run
    echo x > "$(printf 'line\nend \351')"; echo x > ./-n; echo x > ':(top)'; rm -r d f; echo x > d; mkdir f; ln -s ../run f/link`,
  );
  writeFileSync(join(folder, 'patch'), await turn.diff());
  sh(join(folder, 'copy'), 'git apply --whitespace=nowarn ../patch');
  expect(sh(folder, 'diff -r --no-dereference -x .git -x .gitattributes copy ./it*')).toBe('');
  const { paths } = await session.rewind(turn.id, FILES);
  expect([stateOf(cwd), paths]).toEqual([before, expect.arrayContaining(['to "there"', 'line\nend \ufffd', ':(top)'])]);
});

test('a rewind leaves other changes alone, and refuses by name to overwrite them unless it is forced', async () => {
  const { start, sh, files } = await withCheckpoints('echo 0 > a; echo 0 > b; echo 0 > c');
  const session = await start();
  const first = await ran(session, 'echo 1 > a');
  sh('echo mine > b; echo mine > c');
  const second = await ran(session, 'echo 2 >> b; echo 2 > é');
  sh('echo mine > é; echo mine > new');
  expect(await second.diff()).not.toMatch(/\+mine/);
  const refusal = (names) => ({ code: 'unsaved_work', message: expect.stringContaining(`session, in ${names}.`) });
  await expect(session.rewind(first.id)).rejects.toMatchObject(refusal('"b", "é"'));
  await expect(session.rewind(second.id)).rejects.toMatchObject(refusal('"é"'));
  const present = files();
  expect(present).toBe('a:1 b:2 b:mine c:mine new:mine é:mine');
  const forced = await session.rewind(first.id, { force: true });
  expect(files()).toBe('a:0 b:0 c:mine new:mine');
  await session.rewind(forced.id);
  expect(files()).toBe(present);
});

test("ignored files are left alone, by any of git's lists, but not those that the repository tracks", async () => {
  const { start, sh, files, cwd } = await withCheckpoints(`
    mkdir -p pkg/dist; echo dist > .gitignore; echo 0 > pkg/dist/kept; git init -q; git add -f pkg/dist/kept; ${COMMIT}
    echo local > .git/info/exclude; echo own > .git/list; git config core.excludesFile "$PWD/.git/list"`);
  const session = await start({ cwd: join(cwd, 'pkg') });
  const turn = await ran(
    session,
    'for name in dist/kept dist/built local own plain ../beside; do echo 1 > $name; done',
  );
  expect((await turn.diff()).match(/^\+\+\+ .*/gm)).toEqual(['+++ b/pkg/dist/kept', '+++ b/pkg/plain']);
  await session.rewind(turn.id);
  sh('rm .gitignore');
  expect(files()).toBe('beside:1 pkg/dist/built:1 pkg/dist/kept:0 pkg/local:1 pkg/own:1');
});

test('a file that a turn stopped ignoring is not deleted, and one that is ignored and in the way is not overwritten', async () => {
  const { start, sh, files } = await withCheckpoints(
    'echo .env > .gitignore; echo key > .env; echo 0 > out; echo 0 > log',
  );
  const session = await start();
  await session.rewind((await ran(session, 'rm .gitignore')).id);
  expect(files()).toBe('.env:key .gitignore:.env log:0 out:0');
  const turn = await ran(session, 'printf "out\\nlog\\n" > .gitignore; rm out log');
  sh('mkdir out; echo mine > out/x; echo mine > log');
  const refusal = { code: 'unsaved_work', message: expect.stringContaining('"out/x", "log"') };
  await expect(session.rewind(turn.id, { force: true })).rejects.toMatchObject(refusal);
});

test('the files of a repository inside are recorded, and a private file stays private', async () => {
  const { start, files, cwd } = await withCheckpoints(
    `mkdir -p sub/deep; echo 0 > sub/a; echo 0 > sub/deep/b; chmod 600 sub/a; git init -q sub/deep; git init -q sub; git init -q empty`,
  );
  const session = await start();
  const turn = await ran(session, 'echo 1 > sub/a; rm sub/deep/b; git init -q clone; echo 1 > clone/c');
  expect((await session.rewind(turn.id)).paths).toEqual(['clone/c', 'sub/a', 'sub/deep/b']);
  expect([files(), statSync(join(cwd, 'sub/a')).mode & 0o777]).toEqual(['sub/a:0 sub/deep/b:0', 0o600]);
});

const modesIn = (cwd) => sh(cwd, 'find . -mindepth 1 -printf "%p %m\\n" | LC_ALL=C sort');

test.each(['022', '077'])(
  'a rewind and its undoing give each file and folder its mode, under umask %s',
  async (mask) => {
    const { start, cwd, sh } = await withCheckpoints(String.raw`umask ${mask}; mkdir -p keys/old shared one "a é'"
    for name in keys/old/key shared/a one/a secret run fixed plain late "a é'/$(printf 'x\n"\351\\')"; do echo 0 > "$name"; done
    chmod 700 keys run one; chmod 2770 shared; chmod 600 secret fixed; chmod 640 a*/*; chmod 710 a*`);
    const session = await start();
    await ran(session, 'echo 1 > late');
    // Git's index does not notice this within the same second.
    sh('chmod 400 late; chmod 750 keys/old');
    const before = modesIn(cwd);
    const turn = await ran(
      session,
      'rm -rf keys shared secret run late a* one/a; echo 1 > one/b; chmod 666 fixed; echo 1 > plain; mkdir -m 700 new; echo 1 > new/a',
    );
    const after = modesIn(cwd);
    const rewind = await session.rewind(turn.id);
    expect([modesIn(cwd), rewind.paths]).toEqual([before, expect.arrayContaining(['fixed'])]);
    await session.rewind(rewind.id);
    expect(modesIn(cwd)).toBe(after);
  },
);

test('a mode that was set from outside is kept, or refused by name', async () => {
  const { start, cwd, sh } = await withCheckpoints('umask 022; mkdir d; echo 0 > a; echo 0 > b; echo 0 > d/c');
  const session = await start();
  const turn = await ran(session, 'echo 1 > a; echo 1 > d/c; mkdir -m 700 new; echo 1 > new/a');
  sh('chmod 600 a b; chmod 700 d; umask 022; echo mine > new/b');
  await expect(session.rewind(turn.id)).rejects.toMatchObject({ message: expect.stringContaining('in "a".') });
  await session.rewind(turn.id, { force: true });
  expect(modesIn(cwd)).toBe('./a 644\n./b 600\n./d 700\n./d/c 644\n./new 700\n./new/b 644\n');
});

test("a store, a state folder and the agent's home in the workspace are left out, and the home itself is refused", async () => {
  const cwd = scratch();
  const { start } = await withCheckpoints(':', { store: join(cwd, 'a.db'), stateDir: join(cwd, 'state') });
  const session = await start({ cwd, env: { HOME: join(cwd, 'home') } });
  const turn = await ran(session, 'mkdir -p home; echo 1 > home/chat; echo 1 > a');
  expect((await turn.diff()).match(/^diff .*/gm)).toEqual(['diff --git a/a b/a']);
  const inHome = await start({ cwd, env: { HOME: cwd } });
  await expect(ran(inHome, ':')).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringMatching(/agent's home/),
  });
});

test("a turn's and a worktree's diff only name a file that a rule denies reading, and a rewind takes it back", async () => {
  const { start, runtime, cwd } = await withCheckpoints(
    `mkdir -p 'pkg/k b'; echo .env > pkg/.gitignore; echo quince > 'pkg/k b/é'; ${COMMIT}; echo quince > pkg/.env`,
    {
      adapter: {
        capabilities: { ...shellTurns().capabilities, permissions: 'native', rules: 'native', confinedReads: 'native' },
      },
    },
  );
  const session = await start({
    cwd: join(cwd, 'pkg'),
    workspace: { type: 'worktree', copy: ['.env'] },
    rules: { deny: [{ read: '.ENV' }, { read: 'k b/**' }] },
  });
  const turn = await ran(session, 'echo dist > .gitignore; ln -sf x k*/*');
  for (const patch of [await turn.diff(), await (await runtime.worktree(session.id)).diff()]) {
    expect(patch).not.toContain('quince');
    expect(patch.match(/(?<=^# Left out.*: |^\+\+\+ ).*/gm)).toEqual(['pkg/.env', 'pkg/k b/é', 'b/pkg/.gitignore']);
    writeFileSync(join(cwd, 'patch'), patch);
    sh(cwd, 'git apply --check patch');
  }
  await session.rewind(turn.id);
  expect(sh(session.cwd, 'cat .env k*/*')).toBe('quince\nquince\n');
});

test("a worktree's turns keep their diffs once it is removed", async () => {
  const { start, runtime } = await withCheckpoints(`echo 0 > a; ${COMMIT}`);
  const session = await start({ workspace: { type: 'worktree' } });
  const turn = await ran(session, `echo 1 > a; ${GIT} commit -qam More`);
  expect((await session.rewind(turn.id)).paths).toEqual(['a']);
  await session.close();
  await (await runtime.worktree(session.id)).remove({ force: true });
  expect(await turn.diff()).toContain('-0\n+1');
});

test('after any turns and rewinds, a rewind to any of them gives the files that there were before it', async () => {
  const path = fc.constantFrom('a', 'b', 'a/x', 'a/x/y', 'b/x');
  const clear = (name) =>
    `p=; for part in ${name.replaceAll('/', ' ')}; do p=$p$part; [ -d $p -a ! -L $p ] || rm -f $p; p=$p/; done; rm -rf ${name}`;
  const edit = fc
    .tuple(path, fc.constantFrom('echo 1 >', 'echo 2 >', 'ln -s ../b', ':'), fc.constantFrom('022', '077', '027'))
    .map(([name, make, mask]) => `umask ${mask}; ${clear(name)}; mkdir -p $(dirname ${name}); ${make} ${name}`);
  const move = fc.oneof(fc.array(edit, { minLength: 1, maxLength: 3 }), fc.nat());
  const { start } = await withCheckpoints();
  const property = fc.asyncProperty(fc.array(move, { minLength: 8, maxLength: 8 }), async (moves) => {
    const cwd = scratch();
    const session = await start({ cwd });
    const steps = [];
    for (const move of [['echo 0 > a'], ...moves]) {
      const before = stateOf(cwd);
      const target = typeof move === 'number' && steps[move % steps.length];
      const { id } = target ? await session.rewind(target.id) : await ran(session, move.join('\n'));
      if (target) expect(stateOf(cwd)).toBe(target.before);
      steps.push({ id, before });
    }
  });
  await fc.assert(property, { seed: 20, numRuns: Number(process.env.FUZZ_RUNS ?? 3) });
}, 600_000);

test('what changes while checkpoints are turned off belongs to no turn', async () => {
  const { start, sh, files } = await withCheckpoints();
  const session = await start();
  const first = await ran(session, 'echo 1 > first');
  await session.setCheckpoints(false);
  sh('echo 2 > before');
  await ran(session, 'echo 3 > second');
  sh('echo 4 > after');
  await session.setCheckpoints(true);
  await session.rewind(first.id, FILES);
  expect(files()).toBe('after:4 before:2 second:3');
});
