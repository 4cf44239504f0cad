import type { Files } from '../../machines/contract/index.js';
import { loadInstructions, presentIn } from '../shared/instructions.js';
import type { CodexSettings } from './options.js';
import type { NativeConfig } from './replies.js';

/** What is added to Codex's own instructions. That includes the repository's `AGENTS.md`, trusted or not. */
export async function developerInstructions(
  files: Files,
  settings: CodexSettings,
  config: NativeConfig,
  notes: readonly string[],
): Promise<string> {
  const names = ['AGENTS.override.md', 'AGENTS.md', ...(config.project_doc_fallback_filenames ?? [])];
  const namesIn = async (folder: string): Promise<string[]> => (await presentIn(files, folder, names)).slice(0, 1);
  const ofRepository = await loadInstructions(files, settings.cwd, { namesIn });
  return [...notes, config.developer_instructions, ...ofRepository, settings.systemPrompt].filter(Boolean).join('\n\n');
}

/** The parameters of `thread/inject_items` that tell the model something without starting a turn. */
export function developerMessage(threadId: string, text: string): object {
  return { threadId, items: [{ type: 'message', role: 'developer', content: [{ type: 'input_text', text }] }] };
}
