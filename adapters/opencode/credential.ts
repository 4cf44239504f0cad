import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import { credentialJson } from '../shared/environment.js';

const secret = z.string().min(1);
const metadata = z.record(z.string(), z.unknown()).optional();

const Envelope = z.object({
  integrationID: z.string().regex(/^[\w.-]+$/),
  active: z.boolean().optional(),
  value: z.discriminatedUnion('type', [
    z.object({ type: z.literal('key'), key: secret, metadata }),
    z.object({
      type: z.literal('oauth'),
      methodID: z.string(),
      access: secret,
      refresh: z.string(),
      expires: z.int().nonnegative(),
      metadata,
    }),
  ]),
});

/** A credential as opencode stores it, with the provider that it is for. */
export type Envelope = z.output<typeof Envelope>;

/** Their `refresh` is the login itself, and can be used any number of times. */
const REUSABLE_REFRESH = ['github-copilot'];

/** Reads one envelope, or the list that `opencode auth export` prints, as JSON or as its text. */
function envelopesIn(credential: unknown): Envelope[] {
  const parsed = z
    .array(Envelope)
    .min(1)
    .safeParse([credentialJson(credential)].flat());
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.slice(1).join('.');
  throw new ReinsError(
    'invalid_options',
    `auth.credential is not an opencode credential${field ? `: its "${field}" is missing or wrong` : ''}. ` +
      "Pass what `opencode auth export PROVIDER` prints, or { integrationID, value: { type: 'key', key } }.",
  );
}

/** The envelope for a model's provider. With no model, all must be for one provider. */
export function chooseEnvelope(credential: unknown, provider: string | undefined): Envelope {
  const all = envelopesIn(credential);
  const providers = [...new Set(all.map(({ integrationID }) => integrationID))];
  const wanted = provider ?? (providers.length === 1 ? providers[0] : undefined);
  const fitting = all.filter(({ integrationID }) => integrationID === wanted);
  const chosen = fitting.find(({ active }) => active) ?? fitting[0];
  if (chosen) return chosen;
  const cause = `auth.credential is for ${providers.join(' and ')}`;
  throw new ReinsError('invalid_options', `${cause}. Set "model" to one of that provider's, as provider/model.`);
}

/** What a server is given. A renewal would spend the refresh token, and the new one would end with the process. */
export function unrenewable({ integrationID, value }: Envelope): Envelope {
  if (value.type === 'key' || REUSABLE_REFRESH.includes(integrationID)) return { integrationID, value };
  if (value.expires > 0 && value.expires <= Date.now()) {
    const cause = `The login for ${integrationID} in auth.credential has expired, and Reins does not renew one`;
    throw new ReinsError('auth', `${cause}. Pass a new one from \`opencode auth export ${integrationID}\`.`);
  }
  // opencode would try to renew a token that has minutes left.
  return { integrationID, value: { ...value, refresh: '', expires: Number.MAX_SAFE_INTEGER } };
}
