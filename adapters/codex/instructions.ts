import { z } from 'zod';
import type { Files } from '../../machines/contract/index.js';
import {
  firstInEach,
  foldersFromRoot,
  type Instruction,
  mainCheckoutOf,
  quoteInstruction,
  readInstructions,
} from '../shared/instructions.js';
import type { CodexSettings } from './options.js';
import type { ConfigReport } from './replies.js';

/** Codex's default for `project_doc_max_bytes`. */
const MAX_BYTES = 32 * 1024;

/** What is added to Codex's own instructions. That includes the repository's `AGENTS.md`, trusted or not. */
export async function developerInstructions(
  files: Files,
  settings: CodexSettings,
  report: ConfigReport,
  notes: readonly string[],
): Promise<string> {
  const ofRepository = (await projectDocs(files, settings, report)).map(quoteInstruction);
  const parts = [...notes, report.config.developer_instructions, ...ofRepository, settings.systemPrompt];
  return parts.filter(Boolean).join('\n\n');
}

/** The parameters of `thread/inject_items` that tell the model something without starting a turn. */
export function developerMessage(threadId: string, text: string): object {
  return { threadId, items: [{ type: 'message', role: 'developer', content: [{ type: 'input_text', text }] }] };
}

/** The names that a `config.toml` gives for a folder without an `AGENTS.md`. */
export async function fallbackNamesIn(text: string): Promise<string[]> {
  const { parse } = await import('smol-toml');
  return z.array(z.string()).parse(parse(text).project_doc_fallback_filenames ?? []);
}

/** The files that Codex would load on its own, where the user's settings say whether the repository is trusted. */
async function projectDocs(files: Files, settings: CodexSettings, report: ConfigReport): Promise<Instruction[]> {
  const { cwd, trustWorkspace } = settings;
  const { config, everyLayer } = report;
  const folders = await foldersFromRoot(files, cwd, config.project_root_markers ?? undefined);
  const projects = everyLayer.find(({ name }) => name.type === 'user')?.config.projects ?? {};
  const trust = [cwd, folders[0] ?? cwd, await mainCheckoutOf(files, cwd)].find((folder) => projects[folder]);
  const level = trustWorkspace ? 'trusted' : trust && projects[trust]?.trust_level;
  if (level === 'untrusted') return [];

  const unloaded = level === 'trusted' ? everyLayer.filter(({ disabledReason }) => disabledReason) : [];
  const sources = [...unloaded.map((layer) => layer.config), config];
  const fallbacks = sources.map((source) => source.project_doc_fallback_filenames).find(Boolean) ?? [];
  let room = sources.map((source) => source.project_doc_max_bytes).find(Number.isInteger) ?? MAX_BYTES;
  const names = ['AGENTS.override.md', 'AGENTS.md', ...fallbacks.filter((name) => !name.includes('..'))];
  const paths = await firstInEach(files, folders, names);
  return (await readInstructions(files, paths, settings)).flatMap(({ path, text }) => {
    const kept = Buffer.from(text).subarray(0, room);
    room -= kept.length;
    return kept.length > 0 ? { path, text: kept.toString() } : [];
  });
}
