import { readFile, stat } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { z } from 'zod';
import { IMAGE_TYPES, type Part } from '../../machines/abilities.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { TurnInput } from '../../machines/events.js';
import { textOf } from '../turns/attempts.js';
import { parse, systemText } from './parse.js';

type ImageType = (typeof IMAGE_TYPES)[number];

/** A piece of a prompt. An image is a file of the host's, or bytes, or base64. */
export type PromptPart =
  | string
  | { type: 'text'; text: string }
  | { type: 'image'; path: string; mediaType?: ImageType }
  | { type: 'image'; data: Uint8Array | string; mediaType: ImageType };

/** Text, or text and images in order. */
export type Prompt = string | readonly PromptPart[];

/** Checks text for an agent. */
export const someText = z.string().regex(/\S/, 'expected some text');

const MAX_IMAGE_BYTES = 20 << 20;

const NOT_DATA = 'expected bytes, or base64 without a data: prefix';

const mediaType = z.enum(IMAGE_TYPES);
const textPart = z.strictObject({ type: z.literal('text'), text: z.string() });
const filePart = z.strictObject({ type: z.literal('image'), path: systemText.min(1), mediaType: mediaType.optional() });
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

  if (!('path' in Object(given))) {
    const { data, mediaType } = parse(dataPart, given, subject);
    checkSize(Buffer.byteLength(data, 'base64'));
    return { type: 'image', mediaType, data: typeof data === 'string' ? data : Buffer.from(data).toString('base64') };
  }
  const file = parse(filePart, given, subject);
  const path = resolve(file.path);
  const type =
    file.mediaType ?? mediaType.safeParse(`image/${extname(path).slice(1).toLowerCase().replace('jpg', 'jpeg')}`).data;
  if (!type) throw refuse(`${path} is not named as a PNG, JPEG, GIF or WebP file. If it is one, pass mediaType`);
  const unreadable = (error: unknown): never => {
    throw refuse(`the image cannot be read: ${messageOf(error)}`);
  };
  checkSize((await stat(path).catch(unreadable)).size);
  return { type: 'image', mediaType: type, data: await readFile(path, 'base64').catch(unreadable) };
}
