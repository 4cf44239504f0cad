/** What the readers of another host's sessions cost on PostgreSQL, and how soon they see a commit. */
export async function* readers({ run, compare }) {
  const { startPostgres } = await import('../cluster/postgres-server.js');
  const endings = [];
  try {
    const postgres = await startPostgres((end) => endings.push(end));
    for (const count of [2, 200]) {
      const of = await compare(async () => run('readers', 'following', { url: await postgres.database(), count }));
      yield [
        `Statements of two hosts on PostgreSQL with ${count} quiet readers`,
        of('statements'),
        'a second',
        { most: 20 },
      ];
      yield ["From one host's commit to one of those readers on the other", of('ms'), 'ms', { most: 30 }];
    }
  } finally {
    for (const end of endings) await end();
  }
}
