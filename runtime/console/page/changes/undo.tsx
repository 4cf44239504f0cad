import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import { Failure } from '../parts/notices.js';
import { type ApiError, call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import type { Entry } from './history.js';

interface Props {
  session: SessionBody;
  entry: Entry;
  /** How many turns and undos have come after it, which go with it. */
  later: number;
}

/** The way back to just before a turn or an undo. It first says what would be taken back. */
export function Undo(props: Props): VNode {
  // A confirmation holds for the history that was on show, and lapses when another tab adds to that.
  const [openedAt, setOpenedAt] = useState<number>();
  // A session goes back only while it is idle.
  const isBusy = props.session.turnId !== undefined;
  if (openedAt === props.later && !isBusy) return <Confirmation {...props} close={() => setOpenedAt(undefined)} />;
  return (
    <div class="buttons">
      <button type="button" disabled={isBusy} onClick={() => setOpenedAt(props.later)}>
        {props.entry.row.type === 'end' ? 'Undo…' : 'Undo this…'}
      </button>
    </div>
  );
}

function Confirmation({ session, entry: { id, row }, later, close }: Props & { close(): void }): VNode {
  const canFiles = session.checkpoints === true;
  const [files, setFiles] = useState(canFiles && (row.type === 'end' || row.files));
  const [conversation, setConversation] = useState(row.type === 'end' || row.conversation);
  const [canForce, setCanForce] = useState(false);
  const action = useAction();
  const undo = (force: boolean): unknown =>
    action.run(() =>
      call('POST', path`/sessions/${session.id}/rewind`, { turnId: id, files, conversation, force }).then(
        close,
        (error: ApiError) => {
          setCanForce(error.code === 'unsaved_work' && !force);
          throw error;
        },
      ),
    );
  const rest = later === 1 ? 'the step' : `the ${later} steps`;
  return (
    <div class="confirmation stack" aria-busy={action.busy}>
      <p>
        Go back to just before this {row.type === 'end' ? 'turn' : 'undo'}?{' '}
        {later > 0 && <strong>That also takes back {rest} after it. </strong>}
        You can undo this too.
      </p>
      <label class="option">
        <input type="checkbox" checked={files} disabled={!canFiles} onChange={() => setFiles(!files)} />
        <span>
          The files{' '}
          <small>{canFiles ? 'go back to what they were.' : 'stay as they are, since checkpoints are off.'}</small>
        </span>
      </label>
      <label class="option">
        <input type="checkbox" checked={conversation} onChange={() => setConversation(!conversation)} />
        <span>
          The conversation <small>goes back to what the model knew then.</small>
        </span>
      </label>
      <Failure message={action.error} />
      <div class="buttons">
        <button type="button" class="primary" disabled={!files && !conversation} onClick={() => undo(false)}>
          {action.busy ? 'Undoing…' : 'Undo'}
        </button>
        <button type="button" onClick={close}>
          Keep
        </button>
        {canForce && action.error && (
          <button type="button" class="danger" onClick={() => undo(true)}>
            Force the undo
          </button>
        )}
      </div>
    </div>
  );
}
