import { parsePatch, type StructuredPatch } from 'diff';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Diff } from '../parts/diff.js';
import { Exact } from '../parts/exact.js';
import { call, path } from '../state/api.js';
import { useLoaded } from '../state/use-loaded.js';

interface Props {
  sessionId: string;
  turnId: string;
}

/** With more lines or files than this, they start closed. */
const [OPEN_LINES, OPEN_FILES] = [200, 10];

/** What changed in the folder during a turn, file by file. The server runs git for it, so it is asked only once it is opened. */
export function TurnDiff({ startsOpen, ...turn }: Props & { startsOpen: boolean }): VNode {
  return (
    <Lazy summary="What it changed" startsOpen={startsOpen}>
      <Files {...turn} />
    </Lazy>
  );
}

function Files({ sessionId, turnId }: Props): VNode {
  const route = path`/sessions/${sessionId}/turns/${turnId}/diff`;
  const { value: files, error } = useLoaded(route, async () => {
    const { diff } = await call<{ diff: string }>('GET', route);
    return diff === '' ? [] : parsePatch(diff);
  });
  if (error?.code === 'history_unavailable') return <small>There is no record of the files before this turn.</small>;
  if (!files) return <small>{error?.message ?? 'Loading…'}</small>;
  if (files.length === 0) return <small>No change was recorded.</small>;
  return (
    <>
      {files.map((file, index) => (
        <File key={index} file={file} isOneOfFew={files.length <= OPEN_FILES} />
      ))}
    </>
  );
}

function File({ file, isOneOfFew }: { file: StructuredPatch; isOneOfFew: boolean }): VNode {
  const { oldFileName = '', newFileName = '', isCreate, isDelete, isRename, oldMode, newMode, hunks } = file;
  const [from, to] = [oldFileName, newFileName].map((name) => name.replace(/^[ab]\//, '')) as [string, string];
  const lines = hunks.flatMap((hunk) => [`@@ line ${Math.max(hunk.newStart, 1)}`, ...hunk.lines]);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const summary = (
    <>
      <strong>{isCreate ? 'Created' : isDelete ? 'Deleted' : isRename ? 'Renamed' : 'Changed'}</strong>
      <code>
        <Exact text={isRename ? `${from} → ${to}` : isDelete ? from : to} />
      </code>
      {lines.length > 0 && <small class="tally">{`+${count('+')} −${count('-')}`}</small>}
    </>
  );
  return (
    <Lazy summary={summary} startsOpen={isOneOfFew && lines.length < OPEN_LINES}>
      {oldMode && newMode && <small>{`Its mode changed from ${oldMode} to ${newMode}.`}</small>}
      {lines.length > 0 ? <Diff text={lines.join('\n')} /> : <small>There are no lines of text to show.</small>}
    </Lazy>
  );
}

function Lazy(props: { summary: ComponentChildren; startsOpen: boolean; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(props.startsOpen);
  return (
    <details class="fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {isOpen && <div class="body">{props.children}</div>}
    </details>
  );
}
