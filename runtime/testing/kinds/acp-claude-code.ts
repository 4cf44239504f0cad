import type { AgentProfile } from '../agent-profile.js';
import { writeFiles } from '../write-files.js';
import { claudeProfile } from './claude.js';

/** Claude Code behind its ACP adapter, on the scripted model. */
export const acpClaudeCodeProfile: AgentProfile = {
  ...claudeProfile,
  fewRetries: { env: { CLAUDE_CODE_MAX_RETRIES: '0' } },
  tools: {
    ...claudeProfile.tools,
    hostTool: (name, input) => ({ name: `mcp__reins__${name}`, input }),
    mcpTool: (server, name, input) => ({ name: `mcp__${server}__${name}`, input }),
    skill: (name) => ({ name: 'Skill', input: { skill: `reins:${name}` } }),
    subagent: (prompt) => [{ name: 'Agent', input: { description: 'Task', prompt, subagent_type: 'general-purpose' } }],
    background: (command) => ({ name: 'Bash', input: { command, run_in_background: true } }),
  },
  // The adapter fixes a schema for a whole process, so typed answers come as text.
  answer: undefined,
  userMcpServer: (home, name, server) =>
    void writeFiles(home, { '.claude.json': JSON.stringify({ mcpServers: { [name]: server } }) }),
};
