/** A made-up plan login of Claude Code's, as `files` for `realAgent`. */
export const CLAUDE_LOGIN = {
  'home/.claude/.credentials.json': {
    claudeAiOauth: {
      accessToken: 'sk-ant-oat01-made-up-login',
      refreshToken: 'made-up',
      expiresAt: Date.now() + 86_400_000,
      scopes: ['user:inference', 'user:profile'],
      subscriptionType: 'max',
    },
  },
};
