import { conforms } from '../../support/conformance.js';
import { shareOf } from './share.js';

await conforms('acp:codex', { only: await shareOf('acp:codex') });
