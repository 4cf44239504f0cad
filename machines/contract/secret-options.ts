/** The options that may hold a credential. A workflow stores them only sealed, and no inspector or export gets them. */
export const SECRET_OPTIONS: readonly string[] = ['auth', 'env', 'mcpServers', 'providerOptions', 'seed', 'executor'];
