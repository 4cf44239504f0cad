import type { VNode } from 'preact';
import { changeQuery } from '../state/address.js';
import type { ListQuery } from '../state/session-list.js';

/** The choices of status, by their names in the address. */
export const STATUSES: Record<string, string> = {
  needsInput: 'Needs you',
  busy: 'Working',
  idle: 'Idle',
  asleep: 'Asleep',
  closed: 'Closed',
  retired: 'Retired',
};

/** The fields that narrow the list of sessions. They are kept in the address, for Back and for a link. */
export function SessionFilters({
  search = '',
  status = '',
  agent = '',
  agents,
}: ListQuery & { agents: string[] }): VNode {
  const change = ({ currentTarget }: Event): void => {
    const { name, value } = currentTarget as HTMLInputElement;
    changeQuery({ [name]: value, pages: '' });
  };
  return (
    <search class="filters">
      <input
        type="search"
        name="search"
        aria-label="Search"
        placeholder="Search titles, folders and models"
        autocomplete="off"
        maxLength={200}
        value={search}
        onInput={change}
      />
      <select name="status" aria-label="Status" value={status} onChange={change}>
        <option value="">Any status</option>
        {Object.entries(STATUSES).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <select name="agent" aria-label="Run by" value={agent} onChange={change}>
        <option value="">Any agent</option>
        {[...new Set([...agents, agent])].filter(Boolean).map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </search>
  );
}
