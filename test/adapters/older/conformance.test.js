import { describe } from 'vitest';
import { OLDER_KINDS, olderAgentPath } from '../../agents/older/install.js';
import { conforms } from '../../support/conformance.js';

/** What a release could break in silence, and what every session needs. `EVERY_CASE=1` runs the whole suite. */
const CORE = ['an approval names its command', 'read-only holds against', 'a command finds the key in auth in no'];

/** Where that release is known to differ. */
const ALSO = {
  claude: ['resume takes an exact id', 'on a plan login in a used home'],
  codex: ['a question reaches the caller', 'a read outside the workspace'],
  'acp:claude-code': ['stdio and HTTP MCP servers'],
};

describe.each(OLDER_KINDS)('an older release of %s', (kind) => {
  const only = new RegExp([...CORE, ...(ALSO[kind] ?? [])].join('|'));
  return conforms(kind, { executable: olderAgentPath(kind), only, livedIn: false });
});
