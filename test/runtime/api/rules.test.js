import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { agent as declare, ReinsError, tool } from 'agent-reins';
import { fromTurn } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { z } from 'zod';
import { firstOf, newStore, scratch } from '../../support/puppet.js';
import { command, judge } from '../../support/rulings.js';
import { scripted } from '../../support/scripted.js';

const file = (type, ...paths) => ({ tool: type, action: { type, paths } });
const fetching = (url) => ({ tool: 'fetch', action: { type: 'network', url } });

function folderWith(...names) {
  const root = scratch();
  for (const name of names) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), 'text');
  }
  return root;
}

/** Checks lists of commands or steps, by what should become of them. */
async function expectRulings(options, expected) {
  const rulingOf = await judge(options);
  const found = Object.fromEntries(Object.keys(expected).map((ruling) => [ruling, []]));
  for (const step of Object.values(expected).flat()) {
    const ruling = await rulingOf(step);
    found[ruling] = [...(found[ruling] ?? []), step];
  }
  expect(found).toEqual(expected);
}

test('deny wins over ask, ask over allow, and allow over every mode', async () => {
  const rules = { allow: ['git *'], ask: ['git push *'], deny: ['git push --force *'] };
  for (const [permissions, other] of Object.entries({
    'read-only': 'refused',
    'allow-reads': 'asks',
    'allow-all': 'runs',
  })) {
    const rulingOf = await judge({ permissions, rules });
    const found = [];
    for (const text of ['git log', 'git push', 'git push origin --force', 'make', 'git push && make'])
      found.push(await rulingOf(text));
    expect(found).toEqual(['runs', 'asks', 'refused', other, other === 'refused' ? other : 'asks']);
  }
});

test('a command runs unasked only if every program is allowed and nothing else has an effect', () =>
  expectRulings(
    { rules: { allow: ['npm test *', 'npm run test:*', 'tail *', 'timeout *', 'env *', "echo 'a b'", 'printf *'] } },
    {
      runs: [
        ...['npm test', `npm  'test' -- "a b" src/*.js`, 'npm run test:unit', 'npm test 2>&1 | tail -5', 'echo "a b"'],
        ...['(npm test >/dev/null) && npm test # ; rm x', 'timeout -s KILL 5 npm test'],
      ],
      asks: [
        ...[
          'npm testx',
          'npm run test:unit x',
          'npm tes*',
          './npm test',
          'echo a b',
          'npm test; rm x',
          'npm test\nrm x',
        ],
        ...['npm test > out', 'npm test >& out', 'npm test < in', 'CI=1 npm test', 'env CI=1 npm test', 'npm test &'],
        ...['npm test $(rm x)', 'npm test `tail x`', 'npm test $KEY', 'npm test <(tail x)', 'npm test {a,b}'],
        ...['timeout 5 rm x', "sh -c 'npm test'", 'npm test "', 'npm() { tail x; }; npm test', '', 'printf -v PATH x'],
        { ...command('npm test'), action: { type: 'command', command: 'npm test', paths: ['/'] } },
      ],
    },
  ));

test("a deny or ask rule holds as it is written in Claude Code's settings", () =>
  expectRulings(
    { permissions: 'allow-all', rules: { deny: ['git push:*', 'npm run deploy:*'], ask: ['rm:*'] } },
    {
      refused: ['git push', 'git push origin main', 'npm run deploy:live'],
      asks: ['rm x'],
      runs: ['git pull', 'rmdir x', 'npm run deployed'],
    },
  ));

test('a deny rule sees through wrappers, and what may hide a command is asked', () =>
  expectRulings(
    { permissions: 'allow-all', rules: { deny: ['git push *', 'rm -rf *', '/usr/bin/curl*'] } },
    {
      refused: [
        ...[
          '/usr/bin/git push',
          'git -C x --no-pager push',
          `g'i't p\\ush`,
          "$'\\x67it' push",
          'A=1 git push',
          'GIT push',
        ],
        ...['env -u A B=1 git push', `bash -euo pipefail -c 'cd x && sh -c "git push"'`, 'xargs -n 1 git push'],
        ...[
          'sudo -u me nice -n 5 timeout --signal KILL 5 git push',
          'echo "$(git push)"',
          'eval git push',
          'rm x -f -r',
        ],
        ...['find . -exec git push {} \\;', 'cat <<E\n$(git push)\nE', "trap 'git push' EXIT", 'curl -s x'],
      ],
      asks: [
        ...['$GIT push', 'git $WHAT', 'git pus?', 'git {push,x}', 'echo push | xargs git', 'xargs -I X sh -c X'],
        ...[
          'echo git push | sh',
          'sh -c "$X"',
          'eval "$X"',
          'source <(x)',
          'env -S "git push"',
          'git log "',
          'alias g=git',
        ],
        ...["test -v 'a[$(git push)]'", `echo ${'$('.repeat(5_000)}`, { tool: 'shell', action: { type: 'command' } }],
      ],
      runs: [
        ...[
          'git status > out',
          'echo git push',
          "git commit -m '[x] `y`'",
          'git commit -m "git push $X"',
          'git stash push',
          'rm -r x',
          'sh x.sh',
        ],
        ...['for f in *; do wc "$f"; done', 'command -v git push', "cat <<'E'\n$(git push)\nE", 'ls | xargs wc -l'],
      ],
    },
  ));

test('a restricted path is matched by name and by real path, also where a command names it', async () => {
  const cwd = folderWith('.env', 'keys/a.pem', 'vault/b', 'src/a.ts', 'notes/a');
  const home = folderWith('.ssh/id');
  symlinkSync('.env', join(cwd, 'link'));
  symlinkSync('vault', join(cwd, 'secrets'));
  const deny = [
    { read: '.env' },
    { read: '**/*.{pem,key}' },
    { read: 'secrets/**' },
    { read: '~/.ssh' },
    { edit: 'src' },
  ];
  await expectRulings(
    { cwd, env: { HOME: home }, permissions: 'allow-all', rules: { deny, ask: [{ read: 'notes/*' }] } },
    {
      refused: [
        ...['link', '.ENV', 'src/../.env', 'keys/a.pem', 'vault/b', '~/.ssh/id'].map((path) => file('read', path)),
        ...[file('edit', 'a', '.env'), file('edit', 'src/new/b.ts'), file('read', join(home, '.ssh'))],
        ...['cat link', 'cat .e*', 'cd vault && cat b', 'wc < .env', 'dd if=.env', 'echo > src/a.ts', 'cat ~/.ssh/id'],
        ...['cat "$HOME/.ssh/id"', 'cat $PWD/.env', 'cd ~/.ssh && cat id', 'cd; cat .ssh/id', 'f=.env; cat $f'],
        ...['for f in .env; do cat $f; done', 'echo > $PWD/src/a.ts'],
      ],
      asks: [
        ...[file('read', 'notes/a'), file('read', '.'), file('read'), 'cat notes/a'],
        ...['cat "$DIR/.env"', 'cat $(pwd)/.env', 'cat .en{v,x}', 'cat keys/$NAME', 'echo > src/$NAME.ts'],
      ],
      runs: [
        ...[file('read', 'src/a.ts'), file('read', 'keys'), file('edit', 'srcs'), 'cat src/a.ts', 'echo no.pem'],
        ...['echo $HOME', 'cat $f', 'cat "$DIR/a.ts"', 'git commit -m "$(date) fix"'],
      ],
    },
  );
});

test('an edit rule holds for a command that changes the path, and not for one that reads it', () =>
  expectRulings(
    {
      cwd: folderWith('src/a.ts', 'lib/gen/b', 'pkg/deep/c.lock', 'dist/d', 'a.ts', 'note', 'etc/key'),
      permissions: 'allow-all',
      rules: {
        deny: [{ edit: 'src' }, { edit: 'lib/gen/b' }, { edit: '**/*.lock' }, { read: 'etc/key' }],
        ask: [{ edit: 'note' }],
      },
    },
    {
      refused: [
        ...['sed -i s/a/b/ src/a.ts', 'sed -Ei.bak s/a/b/ src/*.ts', 'perl -pi -e 1 src/a.ts', 'rm -f -- src/a.ts'],
        ...['cd src && /bin/rm a.ts', "sudo sh -c 'chmod +x src/a.ts'", 'mv src/a.ts x', 'mv a.ts src/new.ts'],
        ...['cp a.ts src', 'cp dist/b lib/gen/', 'cp -t src a.ts', 'echo | tee -a src/new', 'touch new.lock'],
        ...['dd if=a.ts of=src/a.ts', 'sort -o src/a.ts a.ts', 'curl -sSLo src/new x', 'npx prettier --write src'],
        ...['git rm src/a.ts', 'git -C src checkout HEAD -- a.ts', 'git diff --output=src/new', 'find src -delete'],
      ],
      asks: [
        ...['rm note', 'rm -r lib', 'mv pkg old', 'rm -r etc', 'git restore .', 'rm "$DIR/src/a.ts"'],
        ...['for f in src/*; do rm $f; done', 'ls src/* | xargs rm', 'find lib -exec sed -i s/a/b/ {} +'],
      ],
      runs: [
        ...['cat src/a.ts note', 'sed -n 1p src/a.ts', 'grep -io x src/a.ts', 'node src/a.ts', 'cp src/a.ts "$TO"'],
        ...['cp src/a.ts .', 'dd if=src/a.ts of=x', 'sort -o x src/a.ts', 'cat src/a.ts | tee x', 'rm -r dist'],
        ...['git diff src', 'git restore --staged src', 'perl -Mstrict src/a.ts', 'cd . && rm $X', 'mv a.ts lib'],
        ...['mkdir -p lib', 'find src -name x', 'cat src/a.ts > $OUT'],
      ],
    },
  ));

test("another host's temporary files are outside, wherever its TMPDIR lies", async () => {
  const root = `tmp/reins-${process.getuid()}`;
  const cwd = folderWith(`${root}/a/env`, `${root}0/a`, `${root}/work/a`);
  await expectRulings(
    { cwd, permissions: 'allow-edits', rules: { allow: ['cat *', { read: '**' }] } },
    {
      asks: [file('read', `${root}/a/env`), file('edit', `${root}/new`), file('read', root), `cat ${root}/a/env`],
      runs: [file('read', `${root}0/a`), file('edit', 'tmp/new')],
    },
  );
  const inside = { cwd: join(cwd, root, 'work'), rules: { allow: ['cat *'] } };
  await expectRulings(inside, { runs: [file('read', 'a'), 'cat a'], asks: ['cat ../a/env'] });
});

test("an allow rule follows no link out, and opens neither settings nor Reins' own files", async () => {
  const root = folderWith('work/docs/a', 'notes/a', 'other/a');
  const cwd = join(root, 'work');
  symlinkSync('../other', join(cwd, 'out'));
  const store = join(root, 'notes/agents.db');
  const allow = [{ edit: '**' }, { edit: 'out/**' }, { edit: '../notes' }, { read: `${root}/notes/**` }, 'cat *'];
  await expectRulings(
    { cwd, store, permissions: 'read-only', rules: { allow } },
    {
      runs: [
        file('edit', 'docs/a', 'new'),
        file('read', '../notes/a', 'docs/a'),
        file('edit', '../notes/b'),
        'cat docs/a',
      ],
      refused: [
        ...['out/a', '.git/config', '.claude/settings.json', '../notes/.git/x', store].map((path) =>
          file('edit', path),
        ),
        ...[file('edit', 'docs/a', '../other/a'), file('read', store), file('read', '../notes'), `cat ${store}`],
      ],
    },
  );
});

test('network rules match the parsed address, and tool rules the name in any of its spellings', () =>
  expectRulings(
    {
      rules: {
        allow: [
          { network: '*.example.test' },
          { network: 'https://docs.test/guide' },
          { tool: 'mcp__wiki__*' },
          'curl *',
        ],
        deny: [{ network: 'bad.example.test' }, { tool: 'mcp__wiki__delete' }, { tool: 'edit' }],
      },
    },
    {
      runs: [
        ...['https://a.example.test/x', 'https://docs.test/guide/a?b'].map(fetching),
        ...[{ tool: 'mcp__wiki__read' }, { tool: 'wiki_read' }],
      ],
      asks: [
        ...['https://a.example.test@other.test/', 'https://other.test/a.example.test', undefined].map(fetching),
        ...['https://docs.test/guide/../x', 'https://docs.test/guides', 'http://docs.test/guide'].map(fetching),
      ],
      refused: [
        ...[fetching('http://BAD.example.test.:81/'), 'curl https://bad.example.test/x'],
        ...[{ tool: 'mcp_wiki_delete' }, file('edit', 'a')],
      ],
    },
  ));

test("a refusal names its rule, to the model and in denied, and an ask rule's request names that", async () => {
  const tools = { look: tool({ description: 'Looks.', input: z.object({}), readOnly: true, run: () => 'seen' }) };
  const { run, agent } = await scripted([[command('rm x'), { call: 'look' }, command('git push')]], { tools });
  const asked = [];
  const { denied } = await run('Go', {
    ...{ permissions: 'allow-all', tools: ['look'], rules: { deny: ['rm *', { tool: 'look' }], ask: ['git push'] } },
    onRequest: ({ askRule }) => asked.push(askRule) && { type: 'approve' },
  });
  expect(agent.replies[0]).toEqual({ type: 'deny', reason: 'The deny rule "rm *" forbids this.' });
  expect([denied.map(({ rule }) => rule), asked]).toEqual([['rm *', { tool: 'look' }], ['ask rule "git push"']]);
});

test.each([
  ['npm test && rm x', '"npm test && rm x" has "&"'],
  ['echo "a', 'not closed'],
  ['CI=1 npm test', 'variable'],
  [' ', 'is empty'],
  ['rm\u00a0-rf *', 'U+00A0'],
  ['\ufeffrm *', 'U+FEFF'],
  ['git push \u2013force', 'U+2013'],
  ['git commit -m \u201cx\u201d', 'U+201C'],
  [{ read: '!.env' }, 'the read rule "!.env"'],
  [{ edit: 'src/[ab' }, 'the edit rule "src/[ab"'],
  [{ network: 'a b' }, 'the network rule "a b"'],
  [{ tool: 'Bash(ls)' }, 'the tool rule "Bash(ls)"'],
  [{ read: 'a', edit: 'a' }, 'exactly one of'],
  [{ write: 'a' }, 'exactly one of'],
])('the malformed rule %j is refused before anything starts', async (rule, words) => {
  const { start, launches } = await scripted([]);
  const error = await start({ rules: { deny: ['ok', rule] } }).catch((thrown) => thrown);
  expect([error.code, launches]).toEqual(['invalid_options', []]);
  expect(error.message).toContain('"rules.deny.1"');
  expect(error.message).toContain(words);
});

test.each([
  [{ agent: 'scripted' }, { deny: ['rm *'] }, 'deny rule "rm *"'],
  [{ agent: 'codex' }, { ask: [{ read: '.env' }] }, 'ask rule { read: ".env" }'],
  [{ agent: 'codex', providerOptions: { sandbox: 'workspace-write' } }, { deny: [{ edit: 'a' }] }, 'sandbox'],
  [{ agent: 'codex', providerOptions: { webSearch: 'live' } }, { deny: [{ network: '*' }] }, 'webSearch'],
  [{ agent: 'claude', providerOptions: { expandPrompts: true } }, { deny: [{ read: 'a' }] }, 'expandPrompts'],
  [{ agent: 'opencode' }, { deny: [{ tool: 'subagent' }] }, 'does not ask about that tool'],
  [{ agent: 'acp', providerOptions: { command: 'x' } }, { ask: ['rm *'] }, 'trustToAsk'],
  [{ agent: 'acp', providerOptions: { command: 'x', trustToAsk: true } }, { deny: [{ read: 'a' }] }, 'reads files'],
])('a rule that would not hold on %j is refused by name', async (options, rules, words) => {
  const { start } = await scripted([], { adapter: { capabilities: { permissions: 'native' } } });
  const starting = start({ ...options, rules, permissions: 'allow-all', executable: '/no/such/program' });
  await expect(starting).rejects.toMatchObject({ code: 'unsupported', message: expect.stringContaining(words) });
});

test("rules add up over an agent, an actor's defaults, a session, a reopening and a fork", async () => {
  const steps = ['a', 'b', 'c', 'd'].map(command);
  const agents = { careful: declare('scripted', { rules: { deny: ['a'] }, permissions: 'allow-all' }) };
  const { runtime, start, run, cwd } = await scripted(() => steps, { store: newStore(), agents });
  const refused = async (session) => (await (await session.send('Go')).outcome()).denied.map(({ rule }) => rule);
  await runtime.agents.save({ name: 'kept', kind: 'scripted', permissions: 'allow-all', rules: { deny: ['a'] } });
  for (const agent of ['careful', 'kept']) {
    const session = await start({ agent, rules: { allow: ['a'], deny: ['b'] } });
    expect(await refused(session)).toEqual(['a', 'b']);
    await session.close();
    const again = await runtime.openSession(session.id, { rules: { deny: ['c'] } });
    expect(await refused(await again.fork({ rules: { deny: [] } }))).toEqual(['a', 'b', 'c']);
    await again.close();
    const later = { agent, sessionId: session.id };
    await expect(run('Go', { ...later, rules: { allow: ['d'] } })).rejects.toMatchObject({ code: 'conflict' });
    expect((await run('Go', { ...later, rules: { allow: ['a'], deny: ['d'] } })).denied).toHaveLength(4);
  }
  const logic = fromTurn(runtime, { agent: 'careful', cwd, rules: { deny: ['b'] } });
  const actor = createActor(logic, { input: { prompt: 'Go', rules: { deny: ['d'] } } }).start();
  expect((await toPromise(actor)).denied.map(({ rule }) => rule)).toEqual(['a', 'b', 'd']);
});

test("an approval's rule lasts through a parking and a reopening, and outranks no restriction", async () => {
  const shared = { store: newStore(), cwd: scratch() };
  const first = await scripted([command('npm test')], shared);
  const session = await first.start({ id: 's', rules: { ask: ['npm publish'] } });
  const { data } = await firstOf((await session.send('Go')).events(), 'request.created');
  for (const response of [{ rule: 'npm *' }, { scope: 'session', rule: 'npm; x' }]) {
    const responding = first.runtime.respond(data.id, { type: 'approve', ...response });
    await expect(responding).rejects.toMatchObject({ code: 'invalid_response' });
  }
  await first.runtime.close();

  const second = await scripted(['I changed my mind.'], shared);
  const { turn } = await second.runtime.respond(data.id, { type: 'approve', scope: 'session', rule: 'npm *' });
  await turn.outcome();
  await second.runtime.close();

  const { runtime, agent } = await scripted([['npm ci', 'npm publish'].map(command), command('npm ci')], shared);
  const again = await runtime.openSession('s', { onRequest: () => ({ type: 'deny' }) });
  for (const permissions of ['allow-reads', 'read-only']) await (await again.send('Go', { permissions })).outcome();
  expect(agent.replies.map(({ type }) => type)).toEqual(['approve', 'deny', 'deny']);
});

test('a grant and a parked approval that were stored with a shell around their command still count', async () => {
  const wrapped = (text) => `/bin/bash -lc '${text}'`;
  const before = (text) => ({ ...command(wrapped(text)), input: { command: wrapped(text) } });
  const now = (text) => ({ ...command(text), input: { command: wrapped(text) } });
  const shared = { store: newStore(), cwd: scratch() };
  const first = await scripted([[before('make a'), before('make b')]], shared);
  const turn = await (await first.start()).send('Go');
  const requests = [];
  for await (const { type, data } of turn.events()) {
    if (type !== 'request.created') continue;
    if (requests.push(data) === 2) break;
    await first.runtime.respond(data.id, { type: 'approve', scope: 'session' });
  }
  await first.runtime.close();

  const { runtime, agent } = await scripted([[now('make b'), now('make a')]], shared);
  await (await runtime.respond(requests[1].id, { type: 'approve' })).turn.outcome();
  expect(agent.replies).toEqual([{ type: 'approve' }, { type: 'approve' }]);
});

test.each([
  ['completes', 'Done.'],
  ['fails', { fail: new ReinsError('agent_error', 'It broke.') }],
])('a read that the agent refuses by itself is in denied, though the turn %s at once', async (_, end) => {
  const call = { toolCallId: 'a', name: 'read', action: { type: 'read', paths: ['.env'] } };
  const { start } = await scripted([
    [
      { emit: { type: 'tool.started', data: call } },
      { emit: { type: 'tool.completed', data: { ...call, output: 'No.', isError: true } } },
      end,
    ],
  ]);
  const turn = await (await start({ rules: { deny: [{ read: '.env' }] } })).send('Go');
  expect((await turn.outcome()).denied).toMatchObject([{ rule: { read: '.env' } }]);
});
