// The program that a watchdog becomes when its host has died. Its argument is the host's marker.
import { tableTime } from './process-table.js';
import { reap } from './reap.js';
import { chargesIn } from './watchdog.js';

const [, , marker = ''] = process.argv;
const charges = chargesIn(process.env);
const leaders = charges.flatMap((charge) => ('leader' in charge ? { heldUntil: tableTime(), ...charge.leader } : []));
const folders = charges.flatMap((charge) => ('folder' in charge ? charge.folder : []));
await reap(marker, leaders, folders);
