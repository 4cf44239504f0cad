import type { Readable } from 'node:stream';

const NEWLINE = 0x0a;

/** Shows `take` each line that a stream receives, and keeps those that it takes from the stream's readers. */
export function takeLines(stream: Readable, take: (line: Buffer) => boolean): void {
  const push = stream.push.bind(stream);
  let pieces: Buffer[] = [];
  stream.push = (chunk: Buffer | null) => {
    if (chunk === null) {
      if (pieces.length > 0) push(Buffer.concat(pieces));
      return push(null);
    }
    let wantsMore = true;
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...pieces, chunk.subarray(start, end + 1)]);
      pieces = [];
      start = end + 1;
      if (!take(line)) wantsMore = push(line);
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
    return wantsMore;
  };
}

/** The JSON in a line, if it has any of some words. Most lines have none, and are spared the parse. */
export function frameIn<Frame>(line: Buffer | string, ...words: string[]): Frame | undefined {
  try {
    return words.some((word) => line.includes(word)) ? JSON.parse(line.toString()) : undefined;
  } catch {
    return undefined;
  }
}
