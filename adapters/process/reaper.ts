// The program that a watchdog becomes when its host has died. It is run by `--eval`, and its argument is the host's marker.

import { targetsIn } from './cleanup-targets.js';
import { tableTime } from './process-table.js';
import { reap } from './reap.js';

const [, marker = ''] = process.argv;
const targets = targetsIn(process.env);
const leaders = targets.flatMap((target) => ('leader' in target ? { heldUntil: tableTime(), ...target.leader } : []));
const folders = targets.flatMap((target) => ('folder' in target ? target.folder : []));
await reap(marker, leaders, folders);
