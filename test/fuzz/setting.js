import { vi } from 'vitest';
import { scratch } from '../support/puppet.js';
import { sharedDatabase } from './database.js';
import { takeOverPolling } from './scheduler.js';

/** What the scenarios of the current test share. */
export async function newSetting() {
  // A runtime warns when it closes while its writes fail.
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const scheduler = takeOverPolling();
  return { scheduler, connect: await sharedDatabase(scheduler), cwd: scratch() };
}
