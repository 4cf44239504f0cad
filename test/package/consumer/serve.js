// Runs inside a project that has installed the package, and prints what its `reins serve` answered.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const token = 'a-made-up-token-for-tests';
const server = spawn('node_modules/.bin/reins', ['serve', '--port', '0', '--store', ':memory:'], {
  env: { ...process.env, REINS_TOKEN: token },
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(server, 'exit');
const answers = {};
try {
  const [api] = await once(createInterface(server.stdout), 'line');
  const page = await (await fetch(new URL('/', api))).text();
  answers.title = /<title>(.*)<\/title>/.exec(page)?.[1];
  for (const path of ['/main.js', '/main.css', '/icon.svg', '/licenses.txt', '/api/openapi.json']) {
    const response = await fetch(new URL(path, api), { headers: { authorization: `Bearer ${token}` } });
    answers[path] = response.ok && (await response.text()).length > 0;
  }
  answers.withoutToken = (await fetch(`${api}/sessions`)).status;
} finally {
  server.kill('SIGTERM');
}
console.log(JSON.stringify({ ...answers, exitCode: (await exited)[0] }));
