import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { judge } from '../../support/rulings.js';

const SEED = Number(process.env.FUZZ_SEED ?? 18);
const RUNS = Number(process.env.FUZZ_RUNS ?? 600);
const WRAPPERS = ['bash', 'sh', 'env', 'xargs', 'timeout', 'nice', 'nohup', 'find'];

/** A folder whose only programs are some wrappers, and `good`, `other` and `bad`, which record their calls. */
function stage() {
  const root = scratch();
  const [bin, work, log] = ['bin', 'work', 'log'].map((name) => join(root, name));
  mkdirSync(bin);
  for (const name of WRAPPERS) {
    const found = execFileSync('sh', ['-c', `command -v ${name} || true`], { encoding: 'utf8' }).trim();
    if (found) symlinkSync(found, join(bin, name));
  }
  for (const name of ['good', 'other', 'bad'])
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name}|$1|$MARK|END" >> '${log}'\n`, { mode: 0o755 });
  const run = (text) => {
    rmSync(work, { recursive: true, force: true });
    mkdirSync(work);
    for (const path of [log, join(work, 'push')]) writeFileSync(path, '');
    // It returns once all that holds its output has ended.
    spawnSync(join(bin, 'bash'), ['--norc', '-c', text], { cwd: work, env: { PATH: bin }, input: '', timeout: 10_000 });
    return { calls: readFileSync(log, 'utf8').split('END\n').filter(Boolean), files: readdirSync(work) };
  };
  mkdirSync(work);
  return { bin, work, run };
}

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const doubleQuote = (text) => `"${text.replace(/[\\"$`]/g, '\\$&')}"`;
const hex = (word) => `$'\\x${word.charCodeAt(0).toString(16)}${word.slice(1).replace(/^[a-f]/, "'$'$&")}'`;
const apply = (forms, ...inner) => fc.tuple(fc.constantFrom(...forms), ...inner).map(([form, ...all]) => form(...all));

function commands(bin) {
  const spelled = (...words) =>
    fc.oneof(
      { weight: 5, arbitrary: fc.constantFrom(...words) },
      apply(
        [quote, doubleQuote, hex, (w) => `\\${w}`, (w) => `${w[0]}""${w.slice(1)}`, (w) => `${w[0]}\\\n${w.slice(1)}`],
        fc.constantFrom(...words),
      ),
    );
  const odd = fc.constantFrom(
    ...[
      'pus?',
      'p*',
      '[p]ush',
      '{push,x}',
      '$NONE push',
      '"$NONE"push',
      `\${NONE:-push}`,
      '$(echo push)',
      "$'push\\0x'",
    ],
    ...[
      '> made',
      '>> made',
      '>& made',
      '2>&1',
      '&>/dev/null bad push',
      "$'\\'; bad push #'",
      '>/dev/null',
      '<> made',
      '&> made',
      '<<< x',
      '# ; bad push',
      'x#; bad push',
    ],
    ...["'; bad push'", '\\; bad push', '"\\"; bad push"', "'\\'; bad push", '\r', '"', '{fd}> made', '$"push"'],
  );
  const simple = fc
    .tuple(
      fc.oneof({ weight: 8, arbitrary: spelled('good', 'good', 'good', 'bad', 'other') }, fc.constant(`${bin}/bad`)),
      fc.oneof({ weight: 3, arbitrary: spelled('push', 'push', 'pull') }, odd),
      fc.oneof({ weight: 4, arbitrary: fc.constant('') }, odd),
    )
    .map((words) => words.join(' '));
  const prefixes = [
    ...[
      'env',
      'env MARK=1',
      'env -u X --',
      'MARK=1',
      'timeout 9',
      'timeout -k 1 --signal TERM 9',
      'nice -n 1',
      'nice -1',
    ],
    ...[
      'command',
      'exec -a x',
      'nohup',
      'time -p',
      '!',
      'xargs',
      'xargs -n1 -E x',
      'builtin eval',
      `${bin}/env`,
      'coproc',
    ],
  ];
  const wrapped = fc
    .tuple(fc.array(fc.constantFrom(...prefixes), { minLength: 1, maxLength: 2 }), simple)
    .map((words) => words.flat().join(' '));
  const around = [
    ...[
      (c) => `( ${c} )`,
      (c) => `sh -c ${quote(`[[ x || ${c} ]]`)}`,
      (c) => `{ ${c}\n}`,
      (c) => `good $(${c}\n)`,
      (c) => `good "\`${c}\`"`,
      (c) => `good <(${c}\n)`,
    ],
    ...[(c) => `sh -c ${quote(c)}`, (c) => `bash -eo pipefail -c -- ${doubleQuote(c)}`, (c) => `eval ${quote(c)}`],
    ...[
      (c) => `echo ${quote(c)} | sh`,
      (c) => `bash <<< ${quote(c)}`,
      (c) => `X=${quote(c)}; $X`,
      (c) => `env -S ${quote(c)}`,
    ],
    ...[
      (c) => `good <<E\n$(${c})\nE\n:`,
      (c) => `good <<'E'\n${c}\nE\n:`,
      (c) => `good \${X:-$(${c})}`,
      (c) => `X=$(${c})`,
    ],
    ...[(c) => `if good; then ${c}\nfi`, (c) => `for i in 1; do ${c}\ndone`, (c) => `case x in x) ${c}\n;; esac`],
    ...[
      (c) => `f() { ${c}\n}; f`,
      (c) => `trap ${quote(c)} EXIT`,
      (c) => `. <(echo ${quote(c)})`,
      (c) => `good $(( $(${c}) ))`,
    ],
    ...[
      (c) => `[[ ${quote(`a[$(${c})]`)} -eq 1 ]]`,
      (c) => `X=${quote(`$(${c})`)}; good \${X@P}`,
      (c) => `good ${quote(c)}`,
    ],
    ...[(c) => `find push -exec ${c} {} \\;`, (c) => `echo push | xargs -I % sh -c ${quote(c.replace('push', '%'))}`],
  ];
  return fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      { weight: 4, arbitrary: simple },
      { weight: 2, arbitrary: wrapped },
      { weight: 3, arbitrary: apply(around, tie('any')) },
      {
        weight: 2,
        arbitrary: fc
          .tuple(tie('any'), fc.constantFrom('; ', ' && ', ' || ', ' | ', '\n', ' & '), tie('any'))
          .map((parts) => parts.join('')),
      },
    ),
  })).any;
}

test('what rules let run unasked is what bash really runs', async () => {
  const { bin, work: cwd, run } = stage();
  const allowing = await judge({
    cwd,
    rules: { allow: ['good *', 'other pull', ...WRAPPERS.map((name) => `${name} *`)] },
  });
  const denying = await judge({ cwd, permissions: 'allow-all', rules: { deny: ['bad push *'] } });
  const seen = { allowed: 0, passed: 0, caught: 0 };
  const property = fc.asyncProperty(commands(bin), async (text) => {
    const [byAllow, byDeny] = [await allowing(text), await denying(text)];
    const { calls, files } = run(text);
    const pushed = calls.some((call) => call.startsWith('bad|push|'));
    if (byAllow === 'runs') {
      seen.allowed++;
      expect([calls.filter((call) => !/^(good\|.*|other\|pull)\|\|$/s.test(call)), files]).toEqual([[], ['push']]);
    }
    if (byDeny === 'runs') seen.passed++;
    if (pushed) seen.caught++;
    expect(pushed && byDeny === 'runs').toBe(false);
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
  // A policy that asked about everything would pass the above.
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(RUNS / 12);
}, 600_000);
