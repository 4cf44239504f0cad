import { conforms } from '../../support/conformance.js';

await conforms('acp:codex');
