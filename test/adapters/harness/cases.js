import { PERMISSION_CASES } from './permission-cases.js';
import { RESUME_CASES } from './resume-cases.js';
import { TURN_CASES } from './turn-cases.js';

/** Each is a function of the bench in `host.js`. */
export const CASES = { ...TURN_CASES, ...PERMISSION_CASES, ...RESUME_CASES };
