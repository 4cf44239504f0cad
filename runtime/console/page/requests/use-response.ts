import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Request, Response } from '../../../index.js';
import { useDraft } from '../parts/use-draft.js';
import { call, path } from '../state/api.js';
import { saveDraft } from '../state/drafts.js';
import { useAction } from '../state/use-action.js';
import { type Attempt, tellOutcome } from './outcome.js';

interface Responding {
  busy: boolean;
  error?: string;
  respond(response: Response): Promise<void>;
}

/**
 * Answers the request of a card. A card goes with its request, and so cannot show why a response came too late: a
 * message does. If the card `leavesNoTrace`, one also tells a person who was only about to answer.
 */
export function useResponse(request: Request, card: RefObject<HTMLElement | null>, leavesNoTrace = false): Responding {
  const { run, ...state } = useAction();
  const draft = `request.${request.id}`;
  useDraft(card, draft);
  const last = useRef<Attempt | 'sent' | undefined>(undefined);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a card has one request.
  useLayoutEffect(() => {
    const element = card.current;
    return () => {
      const wasAttended = leavesNoTrace && element?.matches(':hover, :focus-within');
      if (last.current !== 'sent' && (last.current || wasAttended)) void tellOutcome(request, last.current);
    };
  }, []);
  const respond = (response: Response): Promise<void> =>
    run(async () => {
      const around = card.current?.closest<HTMLElement>('[tabindex]');
      last.current = 'sent';
      await call('POST', path`/requests/${request.id}/response`, response).catch((error: Error) => {
        last.current = { response, error };
        void tellOutcome(request, last.current);
        throw error;
      });
      saveDraft(draft);
      // The card is about to go. The focus must be neither lost nor left on the next one's button.
      if (card.current?.contains(document.activeElement) ?? document.activeElement === document.body) {
        around?.focus({ preventScroll: true });
      }
    });
  return { ...state, respond };
}
