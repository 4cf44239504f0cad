/** How an agent provides a feature. */
export type Support = 'native' | 'emulated' | 'unsupported';

/** What a kind of agent can do. An option that needs an `unsupported` feature is refused. */
export interface Capabilities {
  /** Continuing a conversation in a new process. */
  resume: Support;
  /** Branching a conversation into a new one. */
  fork: Support;
  /** A copy of the conversation in the store, from which a home that lacks it gets it back. */
  storeConversation: Support;
  /** Branching it before an earlier turn, for `rewind` and a fork's `at`. The files need no support. */
  rewind: Support;
  /** Making the agent ask, so that modes narrower than `allow-all` hold. */
  permissions: Support;
  /** Asking before reads outside the workspace. */
  confinedReads: Support;
  /** Asking about every call in every mode, so that deny and ask rules hold. */
  rules: Support;
  /** Telling the model why an action was denied. */
  denyReason: Support;
  /** Questions from the agent to a person. */
  questions: Support;
  /** Another model for one turn. */
  turnModel: Support;
  /** Listing the models on offer. */
  listModels: Support;
  /** Adding to the agent's own system prompt. */
  systemPrompt: Support;
  /** Images in a prompt. */
  images: Support;
  /** An answer that fits a schema. Unless it is `native`, the runtime asks for JSON and extracts it. */
  structuredOutput: Support;
  /** More input for a running turn. Unless the connection has `steer`, the runtime sends it as a follow-up. */
  steer: Support;
  /** Functions of the host as the agent's tools. */
  hostTools: Support;
  /** MCP servers for one session. */
  mcp: Support;
  /** Skills for one session. */
  skills: Support;
  /** Sub-agents, whose events and requests are attributed. */
  subagents: Support;
  /** Work that outlasts a turn, and turns that the agent starts itself. */
  background: Support;
  /** Token counts for each turn. */
  usage: Support;
  /** Proving before any model call that a plan login is what will be billed. */
  subscriptionGuard: Support;
}

/** What holds for an adapter that declares nothing. */
export const BASE_CAPABILITIES: Readonly<Capabilities> = {
  resume: 'unsupported',
  fork: 'unsupported',
  storeConversation: 'unsupported',
  rewind: 'unsupported',
  permissions: 'unsupported',
  confinedReads: 'unsupported',
  rules: 'unsupported',
  denyReason: 'unsupported',
  questions: 'unsupported',
  turnModel: 'unsupported',
  listModels: 'unsupported',
  systemPrompt: 'unsupported',
  images: 'unsupported',
  structuredOutput: 'emulated',
  steer: 'emulated',
  hostTools: 'unsupported',
  mcp: 'unsupported',
  skills: 'unsupported',
  subagents: 'unsupported',
  background: 'unsupported',
  usage: 'unsupported',
  subscriptionGuard: 'unsupported',
};

/** All of an adapter's capabilities, those that the runtime emulates included. */
export function capabilitiesOf(adapter: { capabilities: Partial<Capabilities> }): Capabilities {
  return { ...BASE_CAPABILITIES, ...adapter.capabilities };
}
