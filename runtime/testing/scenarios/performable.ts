import type { Move, ProductState } from '../../../machines/graph/index.js';

// Which moves of the model a rig can bring about. It holds the agent, the store, the clock and the caller, and no more.

/**
 * The type of the move that the runtime makes at once by itself in a state, if there is one. It hands a new session over, finds
 * a slot free and nothing in the background, and has nothing to wait for in an agent that is not open or a
 * journal that is closed.
 */
export function automaticMove({ tree, ledger }: ProductState): string | undefined {
  const { session, 'session/startup': startup } = tree;
  const children = Object.values(tree).flatMap((snapshot) => Object.keys(snapshot.children));
  if (session?.matches({ live: { idle: 'new' } })) return 'xstate.after.handOver.session.live.idle.new';
  const isUnopened = ledger.process === 'none' || ['reconciling', 'opening'].includes(startup?.context.phase);
  const instant = ['acquire', 'check', isUnopened && 'release', ledger.leaseLost && 'flush'];
  const step = children.find((id) => instant.includes(id));
  return step && `xstate.done.actor.${step}`;
}

/** Whether a rig can make a move, or the runtime makes it by itself. */
export function canPerform({ address, event }: Move, state: ProductState): boolean {
  const { session, 'session/startup': startup, 'session/turn': turn } = state.tree;
  const automatic = automaticMove(state);
  // A rig's turns wait for no usage limit, and its sessions have no rules.
  if (event.limited || event.unlisted || event.waitsForLimit || event.needsSurvey || event.type === 'queue.held')
    return false;
  // Its agent takes every steer at once, and its schema never throws.
  if (event.output === 'again' || event.output === 'invalid') return false;
  // They work in a folder.
  if (event.output?.needsWorktree) return false;
  // They have no checkpoints either, and are never rewound.
  if (event.checkpointed || event.type === 'rewind') return false;
  // A dispatch whose write fails is two moves, which the store makes together.
  if (event.output?.isWritten === false) return false;
  if (automatic)
    return (
      event.type === automatic && event.output !== false && !event.output?.queued && event.output?.dispensable !== false
    );
  const isAsleep = session?.matches('asleep') || turn?.context.asleep;
  switch (event.type) {
    case 'send':
      // A rig's session has a slot whenever it has a process, and is never reopened.
      return event.route === 'byAgent' || event.route === (isAsleep ? 'queued' : 'direct');
    case 'agent.refused':
      // A raise can be repeated, so its failure is never uncertain.
      if (event.uncertain && turn?.matches({ active: 'budgeting' })) return false;
      // A rig's session is launched before it has had a turn.
      if (event.unresumed?.isLoss) return false;
      // The puppet's prompt is admitted by resolving, so it cannot also reject.
      return address !== 'session/turn' || !state.ledger.turn?.working || turn?.hasTag('awaitsAdmission') === true;
    case 'agent.withdrew':
      // A raise from elsewhere leaves a response that is on its way alone.
      return !(turn?.matches({ active: 'budgeting' }) && state.tree[`${address}/answer`]) && hasFirstRequest(state);
    case 'sleep':
      // A runtime that drains starts no session that could want the slot.
      return !state.ledger.draining;
    case 'close':
      return true;
    case 'store.failed':
    case 'lost':
      if (event.unwritable) return false;
      // Only a connected agent can be lost, or give the journal something to write.
      if (startup) return ['committing', 'acknowledging'].some((phase) => startup.matches({ starting: phase }));
      // A failed write that a turn may do without also ends the wait for that write, which is a second move.
      if (event.type === 'store.failed' && (turn?.matches({ active: 'unsent' }) || turn?.matches('confirming')))
        return !isAsleep && turn.context.mustStore && !(turn.children.dispatch && turn.context.route === 'queued');
      return !isAsleep;
    default:
      return hasFirstRequest(state);
  }
}

/** The two requests are alike, so a path ends where only the second is left. */
function hasFirstRequest({ tree }: ProductState): boolean {
  return !tree['session/turn/request.b'] || tree['session/turn/request.a'] !== undefined;
}
