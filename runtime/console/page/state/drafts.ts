/** A message that is not sent yet. It keeps its id, so sending it again after a lost answer starts no second turn. */
interface Draft {
  text: string;
  id: string;
}

/** A session's draft, which lasts as long as the tab. */
export function draftOf(sessionId: string): Draft {
  return JSON.parse(sessionStorage.getItem(`reins.draft.${sessionId}`) ?? '{ "text": "", "id": "" }');
}

/** Replaces a session's draft. */
export function saveDraft(sessionId: string, text: string): Draft {
  // `randomUUID` is missing on a page that is served over plain HTTP from another machine.
  const draft = { text, id: `console-${crypto.getRandomValues(new Uint32Array(3)).join('-')}` };
  sessionStorage.setItem(`reins.draft.${sessionId}`, JSON.stringify(draft));
  return draft;
}
