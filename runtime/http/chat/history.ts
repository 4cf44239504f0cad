import { z } from 'zod';
import { isSliceOver, nextSlice } from '../../core/async/time-slice.js';
import type { ReinsEvent, SessionView } from '../../index.js';
import type { Scope } from '../route.js';
import { answer } from './answer.js';
import { byTurn, eventsSoFar } from './events-so-far.js';
import { AssistantMessage, type HeldMessage, heldMessage, userMessage } from './ui-message.js';

/** The reply with a chat's history. */
export const chatHistory = z.object({
  messages: z.array(heldMessage).describe("UI messages, for useChat's setMessages."),
  lastEventId: z
    .string()
    .optional()
    .describe("Set while the last answer is under way. Resume the chat's stream with it as Last-Event-ID."),
});

/** A session as the messages that its streams have built. They stop at an answer that is under way. */
export async function historyOf(scope: Scope, id: string, signal: AbortSignal): Promise<z.infer<typeof chatHistory>> {
  const { live } = await scope.sessions.get(id);
  const view = await scope.runtime.viewSession(id);
  const { prompts, limits } = await outlineOf(view);
  const messages: HeldMessage[] = [];
  const events = eventsSoFar(view);
  const eventsOf = byTurn(events);
  try {
    for (const [turnId, { data, seq }] of prompts) {
      if (isSliceOver()) await nextSlice();
      if (!data.origin) messages.push(userMessage(turnId, data));
      const built = new AssistantMessage();
      let hasStopped = false;
      for await (const chunk of answer({ scope, view, signal, limits, eventsOf }, turnId)) {
        built.add(chunk);
        hasStopped = ['finish', 'abort', 'error'].includes(chunk.type);
      }
      messages.push(built.message);
      if (live && !hasStopped) return { messages, lastEventId: String(seq - 1) };
    }
  } finally {
    await events.return(undefined);
  }
  return { messages };
}

interface Outline {
  /** The turns that begin an answer, less those that the agent no longer knows. */
  prompts: [turnId: string, queued: ReinsEvent<'turn.queued'>][];
  /** The seq of each turn's latest event. */
  limits: Map<string, number>;
}

async function outlineOf(view: SessionView): Promise<Outline> {
  const { prompts, limits }: Outline = { prompts: [], limits: new Map() };
  const rewound = new Set<string>();
  for await (const event of eventsSoFar(view)) {
    if (event.type === 'session.rewound') {
      for (const id of event.data.rewoundTurns) rewound.add(id);
      for (const id of event.data.restoredTurns) rewound.delete(id);
    }
    if (event.turnId === null) continue;
    limits.set(event.turnId, event.seq);
    if (event.type === 'turn.queued' && !event.data.continues) prompts.push([event.turnId, event]);
  }
  return { prompts: prompts.filter(([id]) => !rewound.has(id)), limits };
}

/** The first turn that was queued after a seq. */
export async function turnAfter(view: SessionView, after: number): Promise<string | undefined> {
  for await (const { type, turnId } of eventsSoFar(view, after)) if (type === 'turn.queued' && turnId) return turnId;
  return undefined;
}
