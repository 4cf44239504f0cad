/** Waits for `event`, but no longer than `ms`. It leaves no timer behind. */
export async function within(ms: number, event: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise((resolve) => {
    timer = setTimeout(resolve, Math.max(ms, 0));
  });
  await Promise.race([event, expiry]).finally(() => clearTimeout(timer));
}
