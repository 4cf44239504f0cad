/** The mutants that no caller, agent or store could tell from the charts, by reason. */
const BY_REASON = {
  'Nobody is being asked, so the new target, `awaitingInput`, leads straight back to `running`.': [
    'turn.active.working.running: after silence → turn.active.working.running | retarget',
  ],
  'The state has no sibling, so the new target is the old one.': [
    'wait.resuming.recording: resume → wait.resuming.recording | retarget',
  ],
  'The turn is still cancelled, so the new target leads straight on to `cancelling`.': [
    'fromTurn.active.queued: always [isCancelled] → fromTurn.active.cancelling | retarget',
    'fromTurn.active.running: always [isCancelled] → fromTurn.active.cancelling | retarget',
    'fromSession.open.busy.running: always [isCancelled] → fromSession.open.busy.cancelling | retarget',
  ],
};

/** Why a mutant is equivalent, by its name. */
export const EQUIVALENTS = new Map(
  Object.entries(BY_REASON).flatMap(([reason, names]) => names.map((name) => [name, reason])),
);
