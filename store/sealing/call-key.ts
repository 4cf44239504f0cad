import { createPublicKey, diffieHellman, generateKeyPairSync, hkdfSync } from 'node:crypto';
import { Sealer } from './sealer.js';

/**
 * A runtime's X25519 key pair. It publishes the public half with each claim, and never stores the private one. So two
 * runtimes need no shared seal key to call each other, and what they leave in the store is unreadable once both are gone.
 */
export class CallKey {
  readonly #pair = generateKeyPairSync('x25519');
  readonly publicKey = this.#pair.publicKey.export({ type: 'spki', format: 'der' }).toString('base64url');

  /** Seals what only this runtime and the one with that public key can open. */
  sealerWith(publicKey: string): Sealer {
    const read = async (): Promise<Buffer> => {
      const other = createPublicKey({ key: Buffer.from(publicKey, 'base64url'), type: 'spki', format: 'der' });
      const secret = diffieHellman({ privateKey: this.#pair.privateKey, publicKey: other });
      return Buffer.from(hkdfSync('sha256', secret, '', 'agent-reins call', 32));
    };
    return new Sealer({ name: "the other process's key", read });
  }
}
