import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { address, linkTo } from '../state/address.js';
import { overview } from '../state/overview.js';
import { keepToken } from '../state/token.js';

const SECTIONS = {
  sessions: 'Sessions',
  inbox: 'Inbox',
  workflows: 'Workflows',
  spending: 'Spending',
  agents: 'Agents',
};
const THEME_KEY = 'reins.theme';

/** The way to each page, with the number of requests that wait. The tab's title has that too. */
export function TopBar({ isOut }: { isOut: boolean }): VNode {
  const count = isOut ? 0 : (overview.value?.requests.length ?? 0);
  const waiting = count > 0 && `${count}${overview.value?.hasMoreRequests ? '+' : ''}`;
  const [section = 'sessions'] = address.value;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) Reins` : 'Reins';
  }, [waiting]);
  return (
    <header class="top-bar">
      <span class="brand">
        <img src="icon.svg" alt="" width="24" height="24" />
        Reins
      </span>
      <nav class="tabs" aria-label="Pages">
        {Object.entries(isOut ? {} : SECTIONS).map(([name, label]) => (
          <a key={name} href={linkTo(name)} aria-current={name === section ? 'page' : undefined}>
            {label} {name === 'inbox' && waiting && <span class="count">{waiting}</span>}
          </a>
        ))}
      </nav>
      <span class="unseen" role="status">
        {waiting && `${waiting} waiting in the inbox`}
      </span>
      {overview.value && <Who owner={overview.value.choices.owner} />}
      <ThemeButton />
      {!isOut && (
        <IconButton label="Sign out" shape="M8 3H4v14h4M13 6l4 4-4 4M17 10H8" onClick={() => keepToken(null)} />
      )}
    </header>
  );
}

/** A token with no owner is the operator's, which sees everyone's sessions. */
function Who({ owner = 'the operator' }: { owner?: string }): VNode {
  return (
    <small class="who clipped" title={owner}>
      Signed in as <strong>{owner}</strong>
    </small>
  );
}

/** The theme is the system's until a person picks the other one. */
function ThemeButton(): VNode {
  const [theme, setTheme] = useState(() => localStorage.getItem(THEME_KEY));
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme ?? '';
    if (theme) localStorage.setItem(THEME_KEY, theme);
    else localStorage.removeItem(THEME_KEY);
  }, [theme]);
  const toggle = (): void => {
    const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
    setTheme(theme === other ? null : other);
  };
  return <IconButton label="Switch theme" shape="M17 11.5A7 7 0 1 1 8.5 3a6 6 0 0 0 8.5 8.5Z" onClick={toggle} />;
}

function IconButton({ label, shape, onClick }: { label: string; shape: string; onClick(): void }): VNode {
  return (
    <button type="button" class="icon" aria-label={label} title={label} onClick={onClick}>
      <svg viewBox="0 0 20 20" aria-hidden="true">
        <path d={shape} />
      </svg>
    </button>
  );
}
