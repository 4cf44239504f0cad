import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { IMAGE_TYPES, messageOf, type Part, ReinsError, type TurnInput } from '../../../machines/contract/index.js';
import { textOf } from '../turns/attempts.js';
import { parse, systemText } from './parse.js';

type ImageType = (typeof IMAGE_TYPES)[number];

/** A piece of a prompt. An image is a file of the host's, or bytes, or base64. Its bytes decide its type. */
export type PromptPart =
  | string
  | { type: 'text'; text: string }
  | { type: 'image'; path: string; mediaType?: ImageType | undefined }
  | { type: 'image'; data: Uint8Array | string; mediaType?: ImageType | undefined };

/** Text, or text and images in order. */
export type Prompt = string | readonly PromptPart[];

/** Checks text for an agent. */
export const someText = z.string().regex(/\S/, 'expected some text');

const MAX_IMAGE_BYTES = 20 << 20;

const NOT_DATA = 'expected bytes, or base64 without a data: prefix';

/** How each type's bytes begin, in hex. */
const SIGNATURES: Record<ImageType, RegExp> = {
  'image/png': /^89504e47/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^47494638/,
  'image/webp': /^52494646.{8}57454250/,
};

const mediaType = z.enum(IMAGE_TYPES).optional();
const textPart = z.strictObject({ type: z.literal('text'), text: z.string() });
const filePart = z.strictObject({ type: z.literal('image'), path: systemText.min(1), mediaType });
const dataPart = z.strictObject({
  type: z.literal('image', "expected 'text' or 'image'"),
  data: z.union([z.instanceof(Uint8Array), z.base64(NOT_DATA)], NOT_DATA),
  mediaType,
});

/** Checks a prompt and reads its images. It has `parts` only if it has an image. */
export async function loadPrompt(prompt: Prompt): Promise<Pick<TurnInput, 'prompt' | 'parts'>> {
  if (!Array.isArray(prompt)) return { prompt: parse(someText, prompt, 'prompt') };
  const parts: Part[] = [];
  let room = MAX_IMAGE_BYTES;
  for (const [index, given] of prompt.entries()) {
    const part = await loadPart(given, `prompt part ${index + 1}`, room);
    if (part.type === 'image') room -= Buffer.byteLength(part.data, 'base64');
    // Model services refuse an empty block of text.
    if (part.type === 'image' || /\S/.test(part.text)) parts.push(part);
  }
  const text = textOf(parts);
  return parts.some(({ type }) => type === 'image')
    ? { prompt: text, parts }
    : { prompt: parse(someText, text, 'prompt') };
}

async function loadPart(given: unknown, subject: string, room: number): Promise<Part> {
  if (typeof given === 'string') return { type: 'text', text: given };
  if (Object(given).type === 'text') return parse(textPart, given, subject);
  const refuse = (reason: string): ReinsError => new ReinsError('invalid_options', `Invalid ${subject}: ${reason}.`);
  const checkSize = (bytes: number): void => {
    if (bytes === 0) throw refuse('the image is empty');
    if (bytes > room) throw refuse("a prompt's images may have 20 MiB in all");
  };

  // Agents drop what is no image without a word, and model services refuse one that is labelled as another type.
  const image = (data: string): Part => {
    const head = Buffer.from(data.slice(0, 16), 'base64').toString('hex');
    const mediaType = IMAGE_TYPES.find((type) => SIGNATURES[type].test(head));
    if (!mediaType) throw refuse('it is not a PNG, JPEG, GIF or WebP image');
    return { type: 'image', mediaType, data };
  };

  if (!('path' in Object(given))) {
    const { data } = parse(dataPart, given, subject);
    checkSize(Buffer.byteLength(data, 'base64'));
    return image(typeof data === 'string' ? data : Buffer.from(data).toString('base64'));
  }
  const path = resolve(parse(filePart, given, subject).path);
  const unreadable = (error: unknown): never => {
    throw refuse(`the image cannot be read: ${messageOf(error)}`);
  };
  checkSize((await stat(path).catch(unreadable)).size);
  return image(await readFile(path, 'base64').catch(unreadable));
}
