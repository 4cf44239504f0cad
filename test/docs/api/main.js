// Writes the API reference into the folder that it is given, or into docs/api. It fails if a comment is missing.
import { join } from 'node:path';
import { checkout } from '../../setup/checkout.js';
import { installTypeDoc } from './install.js';

installTypeDoc();
const { writeReference } = await import('./reference.js');
const faults = await writeReference(process.argv[2] ?? join(checkout, 'docs/api'));
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
