// One life of a host. It prints all that it sees, and kills itself some moments after it enters a chosen state.
import { execFileSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { SEAL_KEY } from './measure.js';
import { standIn } from './stand-in.js';

const { folder, life, state, visits, ticks, withWatchdog } = JSON.parse(process.argv[2]);
const print = (line) => writeSync(1, `${JSON.stringify(line)}\n`);

function die(left) {
  if (left > 0) return setImmediate(die, left - 1);
  if (withWatchdog) {
    const children = execFileSync('ps', ['-o', 'pid=,args=', '--ppid', `${process.pid}`], { encoding: 'utf8' });
    const [pid] = /^ *(\d+) .*trap '' HUP/m.exec(children)?.slice(1) ?? [];
    if (pid) process.kill(Number(pid), 'SIGKILL');
  }
  process.kill(process.pid, 'SIGKILL');
}

let seen = 0;
function inspect({ type, snapshot }) {
  if (type !== '@xstate.snapshot' || !snapshot.machine || !state) return;
  const [machine, ...path] = state.split('.');
  if (snapshot.machine.id === machine && snapshot.matches(path.join('.')) && ++seen === visits) die(ticks);
}

const runtime = await createRuntime({
  store: join(folder, 'agents.db'),
  sealKey: SEAL_KEY,
  adapters: [standIn],
  limits: { processes: 2 },
  inspect,
});
runtime.observe().subscribe(({ sessionId, seq, type, turnId }) => print({ event: { sessionId, seq, type, turnId } }));
const onRequest = () => ({ type: 'approve' });

async function work(id) {
  const options = {
    agent: 'stand-in',
    id,
    cwd: folder,
    env: { LOG: join(folder, 'log'), TEMP_FOLDER: '1' },
    onRequest,
  };
  const session = await runtime.openSession(id, { onRequest }).catch((error) => {
    if (error.code !== 'not_found') throw error;
    return runtime.startSession(options);
  });
  // The turns of the life before are sent again, as by a caller that does not know which of them arrived.
  const turns = [];
  for (const round of [life - 1, life].filter((each) => each >= 0)) {
    for (const kind of ['say', 'ask', 'hang']) {
      const name = `${id}-${round}-${kind}`;
      const output = kind === 'say' ? { type: 'object' } : undefined;
      const turn = await session.send(`${kind} ${name}`, { id: name, whenBusy: 'queue', output });
      print({ acknowledged: { sessionId: id, turnId: name } });
      turns.push(turn);
    }
  }
  await Promise.all(turns.map((turn) => turn.outcome()));
  await session.close({ force: true });
}

runtime.observe().subscribe(async ({ type, sessionId, turnId }) => {
  if (type === 'message.delta' && turnId.endsWith('hang'))
    await (await (await runtime.viewSession(sessionId)).turn(turnId)).cancel();
});
// One session is new in each life, and the others go on from the life before.
await Promise.all([life, life + 1, life + 2].map((number) => work(`s${number}`)));
await runtime.close();
