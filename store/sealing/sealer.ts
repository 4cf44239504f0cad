import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { ReinsError } from '../../machines/contract/index.js';
import type { KeySource } from './seal-key.js';

const VERSION = 'v1';

/** Encrypts the secret options of sessions with AES-256-GCM. The key is not looked for until it is needed. */
export class Sealer {
  readonly #source: KeySource;
  #key?: Promise<Buffer>;

  constructor(source: KeySource) {
    this.#source = source;
  }

  /** Seals JSON. It opens only with the same `subject`, so it cannot be moved to another row. */
  async seal(subject: string, value: unknown): Promise<string> {
    return this.sealBytes(subject, Buffer.from(JSON.stringify(value)));
  }

  /** Opens what `seal` made. Fails with `seal_key`. */
  async unseal(subject: string, sealed: string, name = subject): Promise<unknown> {
    return JSON.parse((await this.unsealBytes(subject, sealed, name)).toString());
  }

  /** As `seal`, for bytes. */
  async sealBytes(subject: string, bytes: Buffer): Promise<string> {
    const nonce = randomBytes(12);
    const cipher = createCipheriv('aes-256-gcm', await this.#loadKey(true), nonce).setAAD(Buffer.from(subject));
    const body = Buffer.concat([cipher.update(bytes), cipher.final()]);
    return [VERSION, ...[nonce, cipher.getAuthTag(), body].map((part) => part.toString('base64url'))].join('.');
  }

  /** As `unseal`, for bytes. */
  async unsealBytes(subject: string, sealed: string, name: string): Promise<Buffer> {
    const key = await this.#loadKey(false);
    try {
      const [nonce, tag, body] = sealed
        .split('.')
        .slice(1)
        .map((part) => Buffer.from(part, 'base64url')) as [Buffer, Buffer, Buffer];
      const decipher = createDecipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(subject)).setAuthTag(tag);
      return Buffer.concat([decipher.update(body), decipher.final()]);
    } catch (cause) {
      throw new ReinsError(
        'seal_key',
        `The secrets of "${name}" were sealed with another key than ${this.#source.name}. ` +
          'Pass that key as sealKey or REINS_SEAL_KEY. Nothing was changed.',
        { cause },
      );
    }
  }

  #loadKey(create: boolean): Promise<Buffer> {
    this.#key ??= this.#source.read(create).catch((error: unknown) => {
      this.#key = undefined;
      throw ReinsError.wrap(error, 'seal_key', `Cannot read ${this.#source.name}. Pass sealKey or set REINS_SEAL_KEY`);
    });
    return this.#key;
  }
}
