import { ReinsError } from '../machines/contract/index.js';
import { noSuchSession } from './errors.js';
import type { Store } from './store.js';

/** What `store: false` means: every write succeeds and keeps nothing. */
export const noStore: Store = {
  retention: 'none',
  recover: async () => {},
  create: async () => {},
  claim: ({ sessionId }) => Promise.reject(noSuchSession(sessionId)),
  release: async () => {},
  append: async () => [],
  remove: (sessionId) => Promise.reject(noSuchSession(sessionId)),
  session: async () => undefined,
  heads: async () => [],
  sessions: async () => [],
  turn: async () => undefined,
  checkpoints: async () => [],
  usageLimit: async () => undefined,
  waitingTurns: async () => [],
  endWaitingTurn: async () => 'over',
  queueContinuation: async () => false,
  dismiss: async () => false,
  openAsk: () => Promise.reject(new ReinsError('unsupported', 'With "store: false" there is no inbox for a question.')),
  settleAsk: async () => false,
  settledAsks: async () => [],
  post: (sessionId) => Promise.reject(noSuchSession(sessionId)),
  messages: async () => [],
  answer: async () => {},
  resultOf: async () => undefined,
  withdraw: async () => {},
  prune: async () => [],
  isHomeUsed: async () => false,
  unusedHomes: async (homes) => homes,
  parkedRequests: async () => [],
  requests: async () => [],
  events: (sessionId, after) =>
    Promise.reject(
      new ReinsError(
        'history_unavailable',
        `The events of session "${sessionId}" after seq ${after} have left its buffer, and there is no store. ` +
          "Read from 'now', raise eventBufferSize, or use a store.",
      ),
    ),
  agents: async () => [],
  saveAgent: () =>
    Promise.reject(new ReinsError('unsupported', 'Without a store no agent can be saved. Declare it in "agents".')),
  removeAgent: async () => false,
  backup: () => Promise.reject(new ReinsError('unsupported', 'With "store: false" there is nothing to back up.')),
  close: async () => {},
};
