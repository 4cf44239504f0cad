import { conformsElsewhere } from './conformance.js';

await conformsElsewhere(
  'claude',
  /^(text streams|an approval names|allow-edits holds|a read outside|rules hold|a command (finds|has)|a store in|a cancel during a tool|a host tool|a skill|a killed host|no editor|on a plan login|a shared worktree|in a package|a conversation travels)/,
);
