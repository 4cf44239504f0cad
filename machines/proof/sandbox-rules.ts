import { delayOf, resultOf } from '../graph/steps.js';
import type { Rules } from './moment.js';

/** What holds for a turn whose sandbox closes denied paths. */
export const SANDBOX_RULES: Rules = {
  'no prompt goes to an agent whose sandbox may show a denied path': ({ name, turn }) =>
    (name === 'turn markDispatched' || name === 'tell prompt') && turn?.sandbox !== undefined,
  'a sandbox is looked at only if it may be outdated, and is replaced exactly if it is and can be': ({
    name,
    event,
    turn,
    verdict,
    tree,
    all,
  }) => {
    const snapshot = tree['session/turn'];
    const places = [{ unsent: { queued: 'surveying' } }, { refitting: 'surveying' }];
    if (places.some((active) => snapshot?.matches({ active })) && !snapshot?.children.survey) return true;
    if (verdict && resultOf(event)?.id === 'survey' && event.output !== 'stuck') return true;
    if (name === 'survey start') return turn?.sandbox !== 'unknown';
    if (name === 'release start') return !!turn && turn.sandbox !== 'outdated';
    if (turn?.sandbox === 'released') return name === 'end';
    if (turn?.sandbox === 'stuck') return name === 'end' || (verdict && verdict.cause !== 'rejected');
    if (turn?.sandbox === 'unknown' && delayOf(event) === 'startup')
      return verdict?.cause !== 'not_woken' && (!!verdict || name === 'end');
    const due = turn?.sandbox === 'outdated' ? ['release start'] : ['turn markDispatched', 'tell prompt'];
    return name === 'end' && !!turn && resultOf(event)?.id === 'survey' && !due.some((one) => all.includes(one));
  },
};
