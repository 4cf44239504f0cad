import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test("XState's development build has nothing to warn of, also when a user's own actions make the calls", async () => {
  const program = join(import.meta.dirname, '../../support/calls-from-actions.js');
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--conditions=development', program]);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    build: expect.stringContaining('development'),
    steer: 'cancelled',
    cancel: 'cancelled',
    abort: 'cancelled',
    respond: 'cancelled',
    close: 'interrupted',
    closeRuntime: 'interrupted',
  });
});
