/** Text for an MCP entry, in which Reins is to expand nothing. */
export const literal = (text) => text.replaceAll('${', () => '$${');
