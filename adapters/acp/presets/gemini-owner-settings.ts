import { z } from 'zod';
import type { Files } from '../../../machines/contract/index.js';
import { parseJsonObject } from '../../shared/json-lines.js';
import { brokenSettings } from '../../shared/settings-file.js';

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).optional().catch(undefined);
const any = z.unknown().optional();
const names = z.array(z.string()).optional().catch(undefined);

const GeminiSettings = z.looseObject({
  general: section({}),
  security: section({ auth: section({ selectedType: any }), environmentVariableRedaction: any }),
  context: section({
    includeDirectories: any,
    fileName: any,
    fileFiltering: section({ customIgnoreFilePaths: names }),
  }),
  tools: section({
    disableLLMCorrection: any,
    exclude: names,
    core: names,
    allowed: names,
    confirmationRequired: names,
  }),
  policyPaths: names,
  adminPolicyPaths: names,
  mcp: section({ allowed: names, excluded: names }),
  mcpServers: z.record(z.string(), section({ trust: any })).catch({}),
});

/** A settings file of Gemini CLI. */
export type GeminiSettings = z.output<typeof GeminiSettings>;

const STRING_OR_COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g;

/** Reads a settings file, which may have comments. */
export async function readSettings(files: Files, path: string): Promise<GeminiSettings> {
  return parseSettings((await files.read(path)) ?? '', path);
}

/** The names that the text of a settings file gives to instruction files. */
export function fileNamesIn(text: string): string[] {
  return [parseSettings(text, 'A settings file').context?.fileName].flat().filter((name) => typeof name === 'string');
}

function parseSettings(text: string, path: string): GeminiSettings {
  const settings = parseJsonObject(text.replace(STRING_OR_COMMENT, '$1').trim() || '{}');
  if (settings) return GeminiSettings.parse(settings);
  throw brokenSettings(path, 'a JSON object without trailing commas');
}
