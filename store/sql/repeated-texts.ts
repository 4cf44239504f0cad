// Agents put an image, or a long output, into one frame twice. JSON has no bare control character, so these mean nothing else.

/** Comes before each text that is stored once, after the frame. */
const TEXT = '\x02';
/** Stands on both sides of such a text's number, where the frame has it. */
const PLACE = '\x03';
const PLACES = new RegExp(`${PLACE}(\\d+)${PLACE}`, 'g');

const MIN_LENGTH = 16 << 10;

/** The JSON of a frame, with each long string that it repeats moved to the end. */
export function withoutRepeats(json: string, frame: unknown): string {
  if (json.length < 2 * MIN_LENGTH) return json;
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  const values = [frame];
  for (const value of values) {
    if (typeof value === 'string' && value.length >= MIN_LENGTH) (seen.has(value) ? repeated : seen).add(value);
    else if (typeof value === 'object' && value !== null) for (const part of Object.values(value)) values.push(part);
  }
  const texts = [...repeated].map((text) => JSON.stringify(text)).filter((text) => json.includes(text));
  return [texts.reduce((rest, text, index) => rest.replaceAll(text, PLACE + index + PLACE), json), ...texts].join(TEXT);
}

/** The JSON that `withoutRepeats` was given. */
export function withRepeats(stored: string): string {
  if (stored.length < MIN_LENGTH || !stored.includes(TEXT)) return stored;
  const [json = '', ...texts] = stored.split(TEXT);
  return json.replace(PLACES, (_, index: string) => texts[Number(index)] as string);
}
