import { describe } from 'vitest';
import { conforms } from '../support/conformance.js';
import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:gemini', /^(a host tool is|a killed host)/);

describe('behind a command prefix', () =>
  conforms('acp:gemini', { executor: { type: 'command', prefix: ['env'] }, only: /^a killed host/ }));
