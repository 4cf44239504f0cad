const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** A moment by the reader's clock, with its date unless that is today. */
export function momentOf(at: number): string {
  return (new Date(at).toDateString() === new Date().toDateString() ? clock : calendar).format(at);
}
