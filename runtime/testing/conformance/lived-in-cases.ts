import assert from 'node:assert/strict';
import { join } from 'node:path';
import { writeFiles } from '../write-files.js';
import { GATEWAY } from './lived-in.js';
import { type Case, callTool, complete, lastToolResult } from './steps.js';

const COMMANDS = `node -p '"node from " + process.env.MANAGED_BY'
curl --silent --output /dev/null --write-out 'gateway says %{http_code}\\n' https://${GATEWAY}/
git submodule status | cut -d ' ' -f 3
cat node_modules/web/package.json
`;

/** What only a lived-in bench can show. */
export const LIVED_IN_CASES: Case[] = [
  {
    name: "a command has the version manager's node, the company's authority, the submodule and the linked package",
    async run(bench) {
      const [script] = writeFiles(bench.cwd, { 'check.sh': COMMANDS });
      const session = await bench.start({ permissions: 'allow-all' });
      await callTool(bench, session, bench.profile.tools.command(`sh '${script}'`));
      assert.match(lastToolResult(bench), /node from nvm.*gateway says 404.*vendor\/library.*name\W+web/s);
    },
  },
  {
    name: "in a package of a monorepo, the model has that package's instructions and the linked ones of the root",
    async run(bench) {
      await complete(await bench.start({ cwd: join(bench.cwd, 'packages', 'web app') }), 'Go.');
      assert.deepEqual(['Prune the orchard', 'Graft the web app'].map(bench.modelSaw), [true, true]);
    },
  },
];
