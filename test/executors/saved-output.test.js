import { describe } from 'vitest';
import { conforms } from '../support/conformance.js';
import { SANDBOX } from './conformance.js';

// Claude Code passes the whole suite there.
describe.each(['acp:gemini', 'opencode', 'pi'])('%s in the sandbox', (kind) =>
  conforms(kind, { executor: SANDBOX, only: /^saved output/ }),
);
