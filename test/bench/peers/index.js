// The peers resolve only from this folder.
export const claudeSdk = () => import('@anthropic-ai/claude-agent-sdk');
export const acpx = () => import('acpx/runtime');
export const codexSdk = () => import('@openai/codex-sdk');
