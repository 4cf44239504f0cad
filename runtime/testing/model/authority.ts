import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ReinsError } from '../../index.js';
import { writeFiles } from '../write-files.js';

/** A certificate and its private key, in PEM. */
export interface Identity {
  cert: string;
  key: string;
}

const OWN_EXTENSIONS = 'basicConstraints = critical, CA:TRUE\nkeyUsage = critical, keyCertSign';

let authority: Identity | undefined;
/** Each takes three runs of openssl, and a suite names the same hosts again and again. */
const certified = new Map<string, Identity>();

/** The certificate of a throwaway authority, whose key ends with this process. */
export function authorityCertificate(): string {
  return ownIdentity().cert;
}

/** A server's identity for one host name, signed by the throwaway authority. */
export function certify(host: string): Identity {
  const identity =
    certified.get(host) ?? issue(host, `subjectAltName = DNS:${host}\nextendedKeyUsage = serverAuth`, ownIdentity());
  certified.set(host, identity);
  return identity;
}

function ownIdentity(): Identity {
  authority ??= issue('Scripted model authority', OWN_EXTENSIONS);
  return authority;
}

/** Without a signer, the certificate signs itself. */
function issue(name: string, extensions: string, signer?: Identity): Identity {
  const cwd = mkdtempSync(join(tmpdir(), 'reins-authority-'));
  const openssl = (words: string): string =>
    execFileSync('openssl', words.split(' '), { cwd, encoding: 'utf8', stdio: 'pipe' });
  try {
    const config = `[req]\nprompt = no\ndistinguished_name = name\n[name]\nCN = ${name}\n[more]\n${extensions}\n`;
    writeFiles(cwd, { config, ...(signer && { 'signer.crt': signer.cert, 'signer.key': signer.key }) });
    openssl('ecparam -name prime256v1 -genkey -noout -out key');
    openssl('req -new -config config -key key -out request');
    const signing = signer ? '-CA signer.crt -CAkey signer.key' : '-signkey key';
    const terms = `-sha256 -days 2 -set_serial ${randomInt(1, 2 ** 31)} -extfile config -extensions more`;
    return { cert: openssl(`x509 -req -in request ${signing} ${terms}`), key: readFileSync(join(cwd, 'key'), 'utf8') };
  } catch (cause) {
    const message = `A made-up login needs the openssl program, which failed: ${(cause as Error).message}`;
    throw new ReinsError('launch_failed', message, { cause });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
