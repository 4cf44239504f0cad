import { describe } from 'vitest';
import { staysContained } from './containment.js';
import { KINDS } from './kinds.js';

describe.each(KINDS)('%s', (kind) => staysContained(kind, undefined, ['apiKey', 'oauthToken']));
