import type { VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { AgentsPage } from './pages/agents-page.js';
import { InboxPage } from './pages/inbox-page.js';
import { NewSessionPage } from './pages/new-session-page.js';
import { SessionPage } from './pages/session-page.js';
import { SessionsPage } from './pages/sessions-page.js';
import { SignInPage } from './pages/sign-in-page.js';
import { SpendingPage } from './pages/spending-page.js';
import { WorkflowPage } from './pages/workflow-page.js';
import { WorkflowsPage } from './pages/workflows-page.js';
import { Empty, Messages } from './parts/notices.js';
import { TopBar } from './parts/top-bar.js';
import { address, linkTo } from './state/address.js';
import { overview, trouble } from './state/overview.js';
import { signedIn } from './state/token.js';
import { useKeptScroll } from './state/use-kept-scroll.js';

/** The frame, and the page that the address names. */
export function App(): VNode {
  const isOut = signedIn.value === null;
  // A page's streams and state end with it, so another token gets another page.
  const place = isOut ? 'out' : [signedIn.value, ...address.value.slice(0, 2)].join('/');
  const main = useRef<HTMLElement>(null);
  useKeptScroll(main, place);
  // A new page takes the focus, as after a real navigation, unless a field of its own has it.
  useLayoutEffect(() => {
    if (place && !main.current?.contains(document.activeElement)) main.current?.focus();
  }, [place]);
  return (
    <>
      <TopBar isOut={isOut} />
      {!isOut && overview.value && trouble.value && (
        <p class="banner" role="status">
          {trouble.value.message} Trying again…
        </p>
      )}
      <Messages />
      <main key={place} ref={main} tabIndex={-1}>
        {isOut ? <SignInPage /> : <Page />}
      </main>
    </>
  );
}

function Page(): VNode {
  const [fault] = useErrorBoundary();
  const [section = 'sessions', id, view, turnId] = address.value;
  const known = overview.value;
  if (fault) return <Empty title="This page could not be shown">{String(fault)}. Reload to try again.</Empty>;
  if (!known && trouble.value) return <Empty title="No connection">{trouble.value.message} Trying again…</Empty>;
  if (!known) return <Empty>Loading…</Empty>;
  if (section === 'sessions' && id) return <SessionPage id={id} view={view} turnId={turnId} {...known} />;
  if (section === 'sessions') return <SessionsPage {...known} />;
  if (section === 'new') return <NewSessionPage {...known} />;
  if (section === 'inbox') return <InboxPage {...known} />;
  if (section === 'workflows') return id ? <WorkflowPage id={id} /> : <WorkflowsPage />;
  if (section === 'spending') return <SpendingPage />;
  if (section === 'agents') return <AgentsPage {...known} />;
  return (
    <Empty title="There is no such page">
      <a href={linkTo('sessions')}>Go to the sessions</a>
    </Empty>
  );
}
