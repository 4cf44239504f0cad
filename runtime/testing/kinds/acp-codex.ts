import type { AgentProfile } from '../agent-profile.js';
import { codexProfile } from './codex.js';

/** Codex behind its ACP adapter, on the scripted model. The protocol has no schema, so typed answers come as text. */
export const acpCodexProfile: AgentProfile = { ...codexProfile, answer: undefined };
