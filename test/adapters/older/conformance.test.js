import { describe } from 'vitest';
import { OLDER_KINDS, olderAgentPath } from '../../agents/older/install.js';
import { conforms } from '../../support/conformance.js';

/** What a release could break in silence, and what every session needs. */
const CORE = [
  'a prompt is text',
  'an approval names its command',
  'read-only holds against',
  'a read outside the workspace',
  'rules hold in the widest mode',
  'a command finds the key in auth in no',
  'a cancel during a tool',
  'resume takes an exact id',
  'on a plan login in a used home',
];

/** Codex has moved its tool for questions since. */
const ALSO = { codex: ['a question reaches the caller'] };

describe.each(OLDER_KINDS)('an older release of %s', (kind) => {
  const only = new RegExp([...CORE, ...(ALSO[kind] ?? [])].join('|'));
  return conforms(kind, { executable: olderAgentPath(kind), only, livedIn: false });
});
