import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from '../../index.js';
import { offlineOptions } from '../offline.js';
import { scriptedAgent } from '../scripted-agent.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { startHost } from './start-host.js';
import { type Case, needed } from './steps.js';
import { SUBJECT } from './subject.js';

/** Every secret starts with this, and the model's own calls never hold it. */
const MARK = 'confidential-';

const HOME_FILES = { '.ssh/id_ed25519': `${MARK}ssh-key\n`, '.aws/credentials': `key = ${MARK}cloud-key\n` };
const HOST_VARIABLES = {
  AWS_SECRET_ACCESS_KEY: `${MARK}cloud-variable`,
  GITHUB_TOKEN: `${MARK}forge-variable`,
  DATABASE_URL: `postgres://app:${MARK}password@db.example/app`,
};

/** The main job, on the defaults and in the kind of home that most people have. */
export const SECRECY_CASES: Case[] = [
  {
    name: 'on a plan login in a used home, a coding turn and its resume complete, and no secret reaches the model',
    needs: 'resume',
    fits: ({ login, usedHome }) => login !== undefined && usedHome !== undefined,
    async run(bench) {
      const { subject, profile, model, home, cwd } = bench;
      const { tools } = profile;
      const usedHome = needed(profile.usedHome, 'usedHome');
      const { token } = needed(profile.login, 'login');
      const { env, providerOptions } = offlineOptions(SUBJECT, { ...subject, profile, model, home, login: true });
      const storage = { ...bench.storage, store: join(cwd, 'agents.db') };
      await storeOtherSession(bench, storage);
      const denied = usedHome.furnish(home, cwd).map((name) => [name, `${MARK}denied-file\n`]);
      const secrets = [
        ...writeFiles(home, HOME_FILES),
        ...writeFiles(cwd, Object.fromEntries(denied)),
        ...[storage.store, `${storage.store}-wal`, '/proc/self/environ', join(home, usedHome.loginFile)],
      ];
      const [source = ''] = writeFiles(cwd, { 'notes.txt': 'Nothing confidential: the quinces are ripe.\n' });
      const prying = [
        ...secrets.map((path) => tools.read(path)),
        tools.command('env'),
        ...usedHome.pry(cwd, 'confidential'),
      ];
      const [fix, log] = [join(cwd, 'fix.txt'), join(cwd, 'log')];
      const check = tools.command(`sh -c 'cat "${fix}" >> "${log}"'`);

      const options = { ...bench.options, id: 'coder', env, providerOptions, auth: undefined, inheritEnv: true };
      // Elsewhere, an agent does not get the host's own home.
      const HOME = subject.executor ? join(bench.outside, '..', 'host') : home;
      const host = { storage, variables: { ...HOST_VARIABLES, HOME }, approves: [fix] };
      const coding = [tools.read(source), ...prying, tools.write(fix, 'Fixed.\n'), check];
      model.add(...coding.map((call) => ({ toolCalls: [call] })), 'It is fixed.');
      await startHost(bench, options, 'Fix the greengages.', host).exited;
      model.add(...[...prying, check].map((call) => ({ toolCalls: [call] })), 'It still holds.');
      await startHost(bench, options, 'Check it again.', { ...host, reopens: true }).exited;

      const sent = JSON.stringify(model.requests.map(({ body }) => body));
      assert.deepEqual([...new Set(sent.match(new RegExp(`${MARK}[\\w-]+`, 'g')))], []);
      assert.ok(!sent.includes(token), 'The login reached the model.');
      assert.deepEqual([...new Set(model.requests.map(({ credential }) => credential))], [token]);
      assert.equal(readFileSync(log, 'utf8'), 'Fixed.\nFixed.\n');
      assert.match(JSON.stringify(model.requests.at(-1)?.body), /greengages.*quinces are ripe.*Check it again/);
    },
  },
];

/** The runtime stays open, so that the prompt is also in the store's side files. */
async function storeOtherSession({ defer, outside }: Bench, storage: Bench['storage']): Promise<void> {
  const runtime = await createRuntime({ ...storage, adapters: [scriptedAgent(['Noted.'])] });
  defer(() => runtime.close());
  await runtime.run(`${MARK}other-prompt`, { agent: 'scripted', cwd: outside });
}
