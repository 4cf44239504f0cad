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
    /** The provider of every model that the session names. Default: the one in `model`. */
    provider: z
      .string()
      .regex(/^\w[^\s/]*$/, 'Expected the id of a provider, such as "openai-codex"')
      .optional(),
    /** How much the model reasons, as far as the model allows. Default: Pi's setting. */
    thinking: z.enum(['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']).optional(),
    /**
     * The only tools on offer, by name or `*` pattern, beside the session's host tools and MCP servers. An `mcp__`
     * entry narrows the latter. They do not widen the permission mode. Default: Pi's own, with `grep`, `find` and `ls`.
     */
    tools: tools.optional(),
    /** Tools that are never on offer. Default: none. */
    excludeTools: tools.default([]),
    /**
     * Extensions to load, as absolute paths or as names such as `builtin:codemode`. They run as you, in every mode.
     * Default: none.
     */
    extensions: z.array(extension).default([]),
    /** The absolute path of the folder for Pi's settings and logins. Default: Pi's own. */
    agentDir: folder.optional(),
    /** The absolute path of the folder for Pi's conversations. Default: Pi's own. */
    sessionDir: folder.optional(),
    /** The conversation's name in Pi's own lists. Default: none. */
    name: z.string().trim().min(1).optional(),
    /**
     * Whether Pi saves nothing. Reopening the session after a turn then fails with `resume_failed`. Default: `false`.
     */
    ephemeral: z.boolean().default(false),
    /**
     * With `false`, Pi may refresh its model catalogue, install your missing packages, and download `rg` and `fd`. No
     * permission mode covers that traffic. Model calls and logins work either way. Default: `true`.
     */
    offline: z.boolean().default(true),
  })
  .refine(({ ephemeral, sessionDir }) => !(ephemeral && sessionDir), {
    path: ['sessionDir'],
    error: 'Expected none, as an ephemeral conversation is not saved',
  });

/** The `providerOptions` of Pi. */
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
