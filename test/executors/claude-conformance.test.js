import { conformsElsewhere } from './conformance.js';

await conformsElsewhere(
  'claude',
  /^(text streams|an approval|a denial|allow-edits holds|read-only holds|a read outside|rules hold|a command (finds|has)|a store in|a cancel|resume|a host tool|a skill|an? (stdio |http )?MCP|a killed host|no editor|on a plan login|a shared worktree|in a package|a conversation travels)/,
);
