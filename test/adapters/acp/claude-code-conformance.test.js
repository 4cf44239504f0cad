import { conforms } from '../../support/conformance.js';
import { shareOf } from './share.js';

await conforms('acp:claude-code', { only: await shareOf('acp:claude-code') });
