import { conforms } from '../../support/conformance.js';
import { shareOf } from './share.js';

await conforms('acp:gemini', { only: await shareOf('acp:gemini') });
