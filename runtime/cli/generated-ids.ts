// The command line and the console's page share this, so it imports nothing.

const GENERATED = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const SHORT_LENGTH = 8;

/** Whether Reins made an id up, as opposed to someone naming it. */
export function isGenerated(id: string): boolean {
  return GENERATED.test(id);
}

/** The start of a generated id. A name stays whole. */
export function shortened(id: string): string {
  return isGenerated(id) ? id.slice(0, SHORT_LENGTH) : id;
}
