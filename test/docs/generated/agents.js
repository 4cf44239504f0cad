import { builtInAdapters } from 'agent-reins';
import { BASE_CAPABILITIES, capabilitiesOf } from 'agent-reins/adapter';
import { table } from './table.js';

function capabilities() {
  const row = (name, cellOf) => [name, ...builtInAdapters.map(cellOf)];
  const cell = (name) => (adapter) => capabilitiesOf(adapter)[name].replace('unsupported', 'no');
  return table(
    row('', ({ kind }) => `\`${kind}\``),
    [
      row('Tested version', ({ program }) => program?.tested ?? 'any'),
      ...Object.keys(BASE_CAPABILITIES).map((name) => row(`\`${name}\``, cell(name))),
    ],
  );
}

function programs() {
  const known = builtInAdapters.filter(({ program }) => program);
  return table(
    ['Kind', 'Program', 'Also tested on', 'Install'],
    known.map(({ kind, program }) => [
      `\`${kind}\``,
      program.label,
      program.alsoTested?.join(', ') ?? '',
      `\`${program.install}\``,
    ]),
  );
}

/** The generated parts of docs/agents.md, by name. */
export const agentSections = { capabilities, programs };
