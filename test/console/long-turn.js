/** The steps of a turn whose transcript has `count` rows of mixed sorts and heights. The last message is `The end.` */
export function longTurn(count) {
  const emit = (type, data) => ({ emit: { type, data } });
  const sorts = [
    (n) => `Step **${n}** changes \`file${n}.js\`.${'\n- a point about it'.repeat(n % 7)}`,
    (n) => emit('tool.completed', { toolCallId: `t${n}`, name: 'shell', output: `Output ${n}`, isError: false }),
    (n) =>
      emit('file.changed', { path: `file${n}.js`, change: 'modified', diff: `@@ -1 +1 @@\n-old ${n}\n+new ${n}\n` }),
  ];
  // The prompt and the turn's end are rows too.
  return [...Array.from({ length: count - 3 }, (_, n) => sorts[n % sorts.length](n)), 'The end.'];
}
