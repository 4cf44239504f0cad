import { z } from 'zod';
import type { AcpModels, AcpPresetOptions, AcpProviderOptions } from '../../../adapters/acp/index.js';
import type { ClaudeModel, ClaudeProviderOptions } from '../../../adapters/claude/index.js';
import type { CodexModel, CodexProviderOptions, CodexTurnOptions } from '../../../adapters/codex/options.js';
import type { OpencodeModel, OpencodeProviderOptions } from '../../../adapters/opencode/index.js';
import type { PiModel, PiProviderOptions } from '../../../adapters/pi/index.js';
import { parse } from './parse.js';

interface Native<Session, Model extends string, Turn = unknown> {
  session: Session;
  /** `run` takes a turn's settings too. */
  run: Session & Turn;
  model: Model;
}

interface Kinds {
  claude: Native<ClaudeProviderOptions, ClaudeModel>;
  codex: Native<CodexProviderOptions, CodexModel, CodexTurnOptions>;
  pi: Native<PiProviderOptions, PiModel>;
  opencode: Native<OpencodeProviderOptions, OpencodeModel>;
  acp: Native<AcpProviderOptions, never>;
  'acp:gemini': Native<AcpPresetOptions, AcpModels['gemini']>;
  'acp:claude-code': Native<AcpPresetOptions, AcpModels['claude-code']>;
  'acp:codex': Native<AcpPresetOptions, AcpModels['codex']>;
}

/** The `providerOptions` and models that go with an agent's name. Only a built-in kind's are known before a start. */
export type NativeOf<Name> = Name extends keyof Kinds ? Kinds[Name] : Native<Record<string, unknown>, never>;

type Options = Record<string, unknown>;

const NONE = z.strictObject({});
/** Zod keeps a weak entry for each schema that it has used, and that table never shrinks, so each is wrapped once. */
const wrapped = new WeakMap<z.ZodType, z.ZodType<{ providerOptions: unknown }>>();

/** Checks `providerOptions` by an adapter's schema. An adapter with none takes none. */
export function parseProviderOptions(given: z.ZodType | undefined, providerOptions: Options, subject: string): Options {
  const schema = given ?? NONE;
  const named = wrapped.get(schema) ?? z.object({ providerOptions: schema });
  wrapped.set(schema, named);
  return parse(named, { providerOptions }, subject).providerOptions as Options;
}
