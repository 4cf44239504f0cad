import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { modernNode } from '../agents/install.js';
import { coding } from './coding.js';
import { disk } from './disk.js';
import { readers } from './readers.js';
import { stalls } from './stalls.js';
import { ways } from './ways.js';

// Each measure yields rows: what is measured, its figures, their unit, and the most or the least that the target allows.

const BURST = { deltas: 200_000 };
const PACED = { sessions: 50, deltas: 500, perSecond: 50 };
const KINDS = ['claude', 'codex', 'pi', 'opencode', 'acp:gemini', 'acp:claude-code'];

export const measures = {
  async *burst({ run, compare }) {
    const of = await compare(
      () => run('streaming', 'reins', BURST),
      () => run('streaming', 'sdk', BURST),
    );
    yield ['Host CPU a delta, 200 000 at once; Claude SDK', of('us'), 'µs', { most: 1 }];
  },

  async *paced({ run, compare }) {
    const of = await compare(
      () => run('streaming', 'reins', PACED),
      () => run('streaming', 'floor', PACED),
    );
    yield ['Host CPU a delta, 50 sessions at 50 a second; split and parse', of('us'), 'µs', { most: 1.5 }];
    const beside = await compare(
      () => run('streaming', 'reins', PACED),
      () => run('streaming', 'sdk', PACED),
    );
    yield ['The same; Claude SDK', beside('us'), 'µs', { most: 1 }];
    yield ['Disk a delta at that pace', of('bytes'), 'B', { most: 40 }];
  },

  async *turns({ run, compare, real }) {
    for (const [label, kind, turns, most, permissions] of [
      ['A follow-up turn on Claude Code', 'claude', 20, 1.1],
      ['A follow-up turn on Codex', 'codex', 5, 0.25],
      ['The same under `allow-all`, where reads are not confined', 'codex', 5, 0.25, 'allow-all'],
    ]) {
      const side = (name) => () => run('turns', name, { options: { ...real(kind), permissions }, turns });
      yield [`${label}; its SDK`, (await compare(side('reins'), side(kind)))('ms'), 'ms', { most }];
    }
  },

  coding,
  disk,

  async *first({ run, compare, real }) {
    const side = (name) => () => run('turns', name, { options: real('claude') });
    const of = await compare(side('firstOfReins'), side('firstOfClaude'));
    yield ['A new process imports, starts Claude Code and gets one answer; its SDK', of('ms'), 'ms', { most: 1.1 }];
    const acpx = () => run('turns', 'firstOfAcpx', { options: real('acp:claude-code') }, modernNode);
    yield ['The same; acpx', (await compare(side('firstOfReins'), acpx))('ms'), 'ms', { most: 0.2 }];
  },

  async *checkpoints({ run, compare }) {
    const of = await compare(() => run('checkpoints', 'reins', { files: 50_000 }));
    const beside = (figure) => ({ ours: of(figure).ours, theirs: of('status').ours, ratio: of(`${figure}Ratio`).ours });
    yield ['A checkpoint of 50 000 files, none changed; git status', beside('before'), 'ms', { most: 2 }];
    yield ['The same, with four changed; git status', beside('after'), 'ms', { most: 2 }];
    yield ["A session's first checkpoint of them", of('first'), 'ms', {}];
  },

  async *starts({ run, compare, real }) {
    for (const kind of KINDS) {
      const side = (name) => () => run('starts', name, { options: inheriting(real(kind)) });
      yield [
        `startSession on ${kind}; the bare handshake`,
        (await compare(side('reins'), side('bare')))('ms'),
        'ms',
        { most: 1.25 },
      ];
    }
  },

  async *guard({ run, compare, real }) {
    for (const kind of ['claude', 'codex', 'pi', 'acp:claude-code']) {
      const side = (auth) => () => run('starts', 'reins', { options: { ...loggedIn(real(kind)), auth } });
      yield [
        `startSession on ${kind} with the guard; without`,
        (await compare(side('subscription'), side('inherit')))('ms'),
        'ms',
        {},
      ];
    }
  },

  async *import({ run, compare }) {
    const of = await compare(
      () => run('imports', 'reins'),
      () => run('imports', 'sdk'),
    );
    yield ['CPU to import the main entry; Claude SDK', of('ms'), 'ms', { most: 2.5 }];
  },

  async *store({ run, compare, fresh }) {
    const job = { folder: fresh(), deltas: 1_000_000 };
    yield ['Disk a delta in a burst', { ours: (await run('streaming', 'reins', job)).bytes }, 'B', { most: 40 }];
    const of = await compare(() => run('replay', 'reins', job));
    yield ['Replay of a million deltas', of('perSecond'), 'a second', { least: 500_000 }];
    yield ['A page at delta 600 000, over one at 50 000', of('depthRatio'), '×', {}];
  },

  async *loop({ run, compare }) {
    const of = await compare(() =>
      run('streaming', 'reins', { ...PACED, sessions: 200, deltas: 250, watchLoop: true }),
    );
    yield ['Event-loop delay, p99, with 200 streaming sessions', of('p99'), 'ms', { most: 20 }];
    yield ['The longest such delay', of('longest'), 'ms', {}];
  },

  stalls,
  readers,
  ways,

  async *workflows({ run, compare, fresh }) {
    for (const [size, records] of [
      ['100 B', 1],
      ['100 kB', 1_000],
    ]) {
      const of = await compare(() => run('workflows', 'steps', { records }));
      const [ours, theirs] = [of('step').ours, of('bare').ours];
      yield [`A workflow's step with ${size} of context; a bare run`, { ours, theirs, ratio: ours / theirs }, 'ms', {}];
      yield ['What that step adds', of('added'), 'ms', { most: 5 }];
    }
    const of = await compare(async () => {
      const job = { folder: fresh(), count: 1_000 };
      return { ...(await run('workflows', 'waiting', job)), ...(await run('workflows', 'restart', job)) };
    });
    yield ['Heap for each of 1 000 waiting workflows', of('kB'), 'kB', { most: 30 }];
    yield ['What they keep running', of('processes'), 'processes', { most: 0 }];
    yield ['Their CPU while they wait', of('percent'), '% of a core', {}];
    yield ['Carrying them all on after a restart', of('ms'), 'ms', {}];
  },

  async *scale({ run, compare }) {
    const smaller = {
      sessions: { sessions: 50, deltas: 50, perSecond: 10 },
      deltas: BURST,
      characters: { deltas: 20, characters: 100_000 },
    };
    for (const [what, job] of Object.entries(smaller)) {
      const total = (factor) => async () => {
        const scaled = { sessions: 1, ...job, [what]: job[what] * factor };
        const { us, peakMB } = await run('streaming', 'reins', scaled);
        return { ms: (us * scaled.sessions * scaled.deltas) / 1000, peakMB };
      };
      const of = await compare(total(10), total(1));
      const label = `${job[what] * 10} ${what === 'characters' ? 'characters a frame' : what}; a tenth of that`;
      yield [`CPU for ${label}`, of('ms'), 'ms', { most: 10 }];
      yield [`Added memory for ${label}`, of('peakMB'), 'MB', { most: 10 }];
    }
  },
};

/** The same options with the key where the agent finds it by itself. */
function inheriting({ auth: { apiKey }, ...options }) {
  const variables = ['ANTHROPIC_API_KEY', 'CODEX_API_KEY', 'GEMINI_API_KEY'].map((name) => [name, apiKey]);
  if (options.agent === 'pi') write(options, '.pi/agent/auth.json', { scripted: { type: 'api_key', key: apiKey } });
  return { ...options, auth: 'inherit', env: { ...options.env, ...Object.fromEntries(variables) } };
}

/** The same options with a made-up plan login, and no other route. */
function loggedIn({ env: { ANTHROPIC_BASE_URL: _anthropic, OPENAI_BASE_URL: _openai, ...env }, ...options }) {
  const expires = 4_102_444_800;
  const claims = {
    exp: expires,
    'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'a' },
  };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.made-up`;
  const claude = {
    accessToken: 'sk-ant-oat01-made-up',
    expiresAt: expires * 1000,
    scopes: ['user:inference'],
    subscriptionType: 'max',
  };
  const tokens = { id_token: token, access_token: token, refresh_token: 'made-up', account_id: 'a' };
  write({ env }, '.claude/.credentials.json', { claudeAiOauth: claude });
  write({ env }, '.codex/auth.json', { auth_mode: 'chatgpt', last_refresh: new Date(), tokens });
  write({ env }, '.pi/agent/auth.json', {
    xai: { type: 'oauth', access: 'made-up', refresh: 'made-up', expires: expires * 1000 },
  });
  return { ...options, env, ...(options.agent === 'pi' && { model: 'xai/grok-4.3' }) };
}

function write({ env }, name, json) {
  mkdirSync(dirname(join(env.HOME, name)), { recursive: true });
  writeFileSync(join(env.HOME, name), JSON.stringify(json));
}
