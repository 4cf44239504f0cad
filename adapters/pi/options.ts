import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';
import { characters, fitsPattern } from '../shared/wildcards.js';

const tools = z.array(z.string().regex(/^[\w*][\w*.-]*$/, 'Expected one tool or pattern, such as "read" or "mcp__*"'));

// Pi would look for a relative path in the workspace, which must not get to supply code or settings.
const folder = z.string().refine(isAbsolute, 'Expected an absolute path');
const extension = z
  .string()
  .refine((source) => isAbsolute(source) || source.startsWith('builtin:'), 'Expected an absolute path or builtin:NAME')
  .refine((source) => source !== 'builtin:mcp', 'Expected no builtin:mcp: use mcpServers or inheritMcpServers');

/** The schema of Pi's `providerOptions`. */
export const piOptions = z
  .strictObject({
    /** The provider of every model that the session names. */
    provider: z
      .string()
      .regex(/^\w[^\s/]*$/, 'Expected the id of a provider, such as "openai-codex"')
      .optional(),
    thinking: z.enum(['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']).optional(),
    /** The only tools on offer, beside the session's host tools and MCP servers. They are still subject to the permission mode. */
    tools: tools.optional(),
    /** Tools that are never on offer. */
    excludeTools: tools.default([]),
    /** Extensions to load. They run as the user, in every mode. */
    extensions: z.array(extension).default([]),
    /** Where Pi keeps its settings and logins. */
    agentDir: folder.optional(),
    /** Where Pi keeps conversations. */
    sessionDir: folder.optional(),
    /** The conversation's name in Pi's own lists. */
    name: z.string().trim().min(1).optional(),
    /** Keeps the conversation in memory only, so it cannot be resumed. */
    ephemeral: z.boolean().default(false),
    /** Stops Pi's own traffic, such as catalogue updates and downloads. Model calls go on. */
    offline: z.boolean().default(true),
  })
  .refine(({ ephemeral, sessionDir }) => !(ephemeral && sessionDir), {
    path: ['sessionDir'],
    error: 'Expected none, as an ephemeral conversation is not saved',
  });

/** Pi's native settings, as a caller writes them. */
export type PiProviderOptions = z.input<typeof piOptions>;

/** Pi's native settings, with their defaults filled in. */
export type PiOptions = z.output<typeof piOptions>;

/** The settings of a Pi session. */
export type PiSettings = AgentSettings<PiOptions>;

/** Refuses skills that the model could not load. Pi would drop them and say nothing. */
export function checkSkillOptions({ skills, providerOptions: { tools = ['read'], excludeTools } }: PiSettings): void {
  const namesRead = (pattern: string): boolean => fitsPattern(characters(pattern), 'read');
  if (skills.length === 0 || (tools.some(namesRead) && !excludeTools.some(namesRead))) return;
  const cause = 'Pi loads a skill with its "read" tool, which providerOptions leaves out';
  throw new ReinsError('invalid_options', `${cause}. Offer that tool, or remove skills.`);
}

/** Pi takes the first of these that a folder has. */
export const INSTRUCTION_NAMES = ['AGENTS.override.md', 'AGENTS.md', 'AGENTS.MD', 'CLAUDE.md', 'CLAUDE.MD'];
