/** What a listing's cursor looks like. */
export const CURSOR = /^-?\d+(\.\d+)?:\d+$/;

/** The cursor of a session in a listing, which is ordered by time and then by a number that breaks ties. */
export function cursorAt(updatedAt: number, key: number): string {
  return `${updatedAt}:${key}`;
}

/** The two numbers of a cursor. */
export function positionOf(cursor: string): [updatedAt: number, key: number] {
  return cursor.split(':').map(Number) as [number, number];
}
