import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import { ChangesPanel } from '../changes/changes-panel.js';
import { MachinesPanel } from '../machines/machines-panel.js';
import { costOf, joined, titleOf, tokensOf } from '../parts/format.js';
import { Empty, Failure } from '../parts/notices.js';
import { Status } from '../parts/status.js';
import { linkTo } from '../state/address.js';
import { call, path } from '../state/api.js';
import { Feed } from '../state/feed.js';
import { type Overview, trouble } from '../state/overview.js';
import { useAction } from '../state/use-action.js';
import { usePolled } from '../state/use-polled.js';
import { Composer } from '../transcript/composer.js';
import { TranscriptView } from '../transcript/transcript-view.js';
import { WorkflowLink } from '../workflows/workflow-link.js';
import { SessionModel } from './session-model.js';

interface Props {
  id: string;
  /** What is beside the transcript, if it is `machines` or `changes`. */
  view?: string;
  /** The turn at which the transcript opens. */
  turnId?: string;
}

/** One session: its transcript, the box to prompt it from, and beside them its machines. */
export function SessionPage({ id, view, turnId, choices }: Props & Overview): VNode {
  const feed = useMemo(() => new Feed(id), [id]);
  useEffect(() => {
    const left = new AbortController();
    void feed.follow(left.signal);
    return () => left.abort();
  }, [feed]);
  const session = usePolled<SessionBody>(path`/sessions/${id}`, feed.moves);
  const error = feed.error.value;
  if (error?.code === 'not_found') {
    return (
      <Empty title="There is no such session">
        It was deleted, or lies outside this server's folders. <a href={linkTo('sessions')}>Go to the sessions</a>
      </Empty>
    );
  }
  if (!session) return <Empty>{error?.message ?? 'Loading…'}</Empty>;
  const side = view === 'machines' || view === 'changes' ? view : undefined;
  return (
    <div class={side ? 'session split' : 'session'}>
      <Heading session={session} side={side} />
      <div class="conversation">
        {error && !trouble.value && <p class="banner">{error.message} Trying again…</p>}
        <TranscriptView feed={feed} session={session} turnId={turnId} />
        {/* A program's question has no folder, and no agent to prompt. */}
        {session.cwd !== '' && <Composer session={session} />}
      </div>
      {side === 'changes' && <ChangesPanel session={session} feed={feed} />}
      {side === 'machines' && <MachinesPanel id={id} feed={feed} isWatched={choices.watchesMachines} />}
    </div>
  );
}

function Heading({ session, side }: { session: SessionBody; side?: string }): VNode {
  const { id, agent, model, permissions, cwd, usage, state, live } = session;
  const action = useAction();
  const [isChoosing, setChoosing] = useState(false);
  const close = (): void => {
    const force = state === 'busy';
    if (force && !confirm('Interrupt the running turn, and close the session?')) return;
    void action.run(() => call('POST', path`/sessions/${id}/close`, { force }));
  };
  const remove = (): void => {
    if (!confirm('Delete this session and its history? That cannot be undone.')) return;
    void action.run(() => call('DELETE', path`/sessions/${id}`).then(() => location.replace(linkTo('sessions'))));
  };
  return (
    <header>
      <div class="name">
        <div class="title">
          <h1 class="clipped">{titleOf(session)}</h1>
          <Status session={session} />
          <WorkflowLink sessionId={id} />
        </div>
        <small class="clipped" title={cwd}>
          {joined(agent, tokensOf(usage), costOf(usage), permissions, model, cwd)}
        </small>
      </div>
      <nav class="tabs" aria-label="Views">
        <a href={linkTo('sessions', id)} aria-current={side ? undefined : 'page'}>
          Transcript
        </a>
        {cwd !== '' && (
          <a href={linkTo('sessions', id, 'changes')} aria-current={side === 'changes' ? 'page' : undefined}>
            Changes
          </a>
        )}
        <a href={linkTo('sessions', id, 'machines')} aria-current={side === 'machines' ? 'page' : undefined}>
          Machines
        </a>
      </nav>
      {cwd !== '' && !session.aboveCeiling && (
        <button type="button" aria-expanded={isChoosing} onClick={() => setChoosing(!isChoosing)}>
          Model
        </button>
      )}
      <button type="button" class={live ? '' : 'danger'} aria-disabled={action.busy} onClick={live ? close : remove}>
        {live ? 'Close' : 'Delete'}
      </button>
      {isChoosing && <SessionModel session={session} onDone={() => setChoosing(false)} />}
      <Failure message={action.error} />
    </header>
  );
}
