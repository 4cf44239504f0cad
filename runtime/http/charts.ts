import { chartOf } from '../../machines/graph/chart-data.js';
import {
  commandMachine,
  journalMachine,
  requestMachine,
  sessionMachine,
  startupMachine,
  turnMachine,
} from '../../machines/index.js';
import type { ChartBody } from './schemas.js';

/** The machines' definitions, as plain data. */
export function charts(): ChartBody[] {
  return [sessionMachine, startupMachine, turnMachine, requestMachine, commandMachine, journalMachine].map(chartOf);
}
