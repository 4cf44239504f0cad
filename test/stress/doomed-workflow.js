// One life of a workflow's host. It prints what it sees, and dies in a chosen phase: at the latest as that phase ends.
import { writeSync } from 'node:fs';
import { createRuntime } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { toPromise } from 'xstate';
import { SEAL_KEY } from './measure.js';
import { PHASES, phaseOf, releaseMachine } from './release-machine.js';

const { store, id, agents, doom, isInPhase } = JSON.parse(process.argv[2]);
const print = (line) => writeSync(1, `${JSON.stringify(line)}\n`);

function die(ticks) {
  if (ticks > 0) setImmediate(die, ticks - 1);
  else process.kill(process.pid, 'SIGKILL');
}

let transitions = 0;
let diesAt;
function arm() {
  if (diesAt !== undefined) return;
  diesAt = transitions + (doom.transitions ?? Infinity);
  print({ armed: true });
}

const pathsOf = (value) =>
  typeof value === 'string'
    ? [value]
    : Object.entries(value).flatMap(([key, inner]) => pathsOf(inner).map((path) => `${key}.${path}`));

function inspect({ type, snapshot, actorRef }) {
  if (type !== '@xstate.snapshot' || !snapshot.machine) return;
  const { machine, value } = snapshot;
  if (['session', 'startup', 'turn', 'request'].includes(machine.id))
    print({ actor: actorRef.sessionId, states: snapshot.status === 'active' ? pathsOf({ [machine.id]: value }) : [] });
  if (++transitions === diesAt) die(doom.ticks);
}

/** An inspector hears of a snapshot before it is committed. */
function holdInPhase({ type, snapshot, actorRef }) {
  if (type !== '@xstate.snapshot' || actorRef.id !== id || !doom) return;
  if (PHASES.indexOf(phaseOf(snapshot)) > PHASES.indexOf(doom.phase)) die(0);
}

// A host that begins in its phase may also die as it recovers.
if (isInPhase) arm();
const runtime = await createRuntime({ store, sealKey: SEAL_KEY, inspect });
const actor = await startWorkflow(runtime, releaseMachine(runtime, agents), { id, inspect: holdInPhase });
function onCommit(snapshot) {
  print({ phase: phaseOf(snapshot), transitions, at: performance.now() });
  if (phaseOf(snapshot) === doom?.phase) arm();
}
onCommit(actor.getSnapshot());
actor.subscribe({ next: onCommit, error: () => {} });
const output = await toPromise(actor);
if (doom) die(0);
await runtime.close();
print({ output });
