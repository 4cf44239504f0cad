import { describe } from 'vitest';
import { conforms } from '../support/conformance.js';
import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:gemini', /^(text streams|allow-edits holds|a host tool is|a killed host|no editor)/);

describe('behind a command prefix', () =>
  conforms('acp:gemini', { executor: { type: 'command', prefix: ['env'] }, only: /^a killed host/ }));
