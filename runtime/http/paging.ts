import { z } from 'zod';

/** The fields of a query that choose a page of a listing. */
export const paging = {
  limit: z.coerce.number().int().min(1).max(1_000).default(100),
  after: z.string().optional().describe('The `next` of the page before.'),
};

/** The page that a query asks for, and the cursor of the next if there is one. */
export async function pageOf<Query extends { limit: number }, Item extends { cursor: string }>(
  query: Query,
  list: (query: Query) => Promise<Item[]>,
): Promise<{ page: Item[]; next: string | undefined }> {
  const found = await list({ ...query, limit: query.limit + 1 });
  const page = found.slice(0, query.limit);
  return { page, next: found.length > page.length ? page.at(-1)?.cursor : undefined };
}
