import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { agentProfile } from 'agent-reins/testing';
import { codingTurn, texts } from './coding.js';

const claudeEdit = (file_path, old_string, new_string) => ({
  name: 'Edit',
  input: { file_path, old_string, new_string },
});
function codexEdit(path, before, after) {
  const patch = `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${after}\n*** End Patch\n`;
  return { name: 'exec', input: `text(await tools.apply_patch(${JSON.stringify(patch)}))` };
}

/** For each kind, the call that replaces a line. */
const EDITS = {
  claude: claudeEdit,
  codex: codexEdit,
  pi: (path, oldText, newText) => ({ name: 'edit', input: { path, edits: [{ oldText, newText }] } }),
  opencode: (path, oldString, newString) => ({ name: 'edit', input: { path, oldString, newString } }),
  'acp:gemini': (...edit) => ({ name: 'replace', input: { ...claudeEdit(...edit).input, instruction: 'Mend it' } }),
  'acp:claude-code': claudeEdit,
  'acp:codex': codexEdit,
};

/** Ten one-line edits of a file of 200 kB, of which the model reads no more than its agent demands. */
function editingTurn({ agent, cwd }, { code }) {
  const path = join(cwd, 'large.ts');
  const marks = Array.from({ length: 10 }, (_, index) => `// Mark ${index}`);
  writeFileSync(path, marks.map((mark) => `${code(900).slice(0, 20_000)}\n${mark} is open.\n`).join(''));
  const glance = agent.includes('claude') ? [{ name: 'Read', input: { file_path: path, limit: 5 } }] : [];
  const edits = marks.map((mark) => EDITS[agent](path, `${mark} is open.`, `${mark} is done.`));
  return {
    replies: [...[...glance, ...edits].map((call) => ({ toolCalls: [call] })), 'Done.'],
    check: () => assert.equal(readFileSync(path, 'utf8').match(/Mark \d is done/g)?.length, 10),
  };
}

/** A PNG of noise, of about 120 kB. */
function picture() {
  const word = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (name, ...data) => {
    const body = Buffer.concat([Buffer.from(name), ...data]);
    return [word(body.length - 4), body, word(crc32(body))];
  };
  const lines = Array.from({ length: 200 }, () => [Buffer.of(0), randomBytes(600)]);
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    ...chunk('IHDR', word(200), word(200), Buffer.of(8, 2, 0, 0, 0)),
    ...chunk('IDAT', deflateSync(Buffer.concat(lines.flat()))),
    ...chunk('IEND'),
  ]);
}

/** The store's growth for three kinds of turn. Sizes do not vary, so there is one round. */
export async function* disk({ run, real, script, fresh }) {
  for (const kind of Object.keys(EDITS)) {
    const [options, text, image] = [real(kind), texts(), picture()];
    const [shown, read] = [join(fresh(), 'shown.png'), join(options.cwd, 'read.png')];
    writeFileSync(shown, image);
    writeFileSync(read, picture());
    const turns = [codingTurn(options, 'src', text), editingTurn(options, text)];
    const look = kind.includes('codex')
      ? { name: 'exec', input: `image(await tools.view_image(${JSON.stringify({ path: read })}))` }
      : agentProfile(kind).tools.read(read);
    script(...turns.flatMap(({ replies }) => replies), { toolCalls: [look] }, 'Done.');
    const prompts = [
      'Write the code.',
      'Mend the marks.',
      [
        { type: 'text', text: 'Compare.' },
        { type: 'image', path: shown },
      ],
    ];
    const [coding, editing, looking] = await run('disk', 'reins', { options, prompts });
    for (const { check } of turns) check();
    const over = ({ bytes }, base) => ({ ours: bytes / 1000, theirs: base / 1000, ratio: bytes / base });
    yield [`Disk for a coding turn on ${kind}; its transcript`, over(coding, coding.transcript), 'kB', { most: 1 }];
    yield ['For ten one-line edits of a 200 kB file; their transcript', over(editing, editing.transcript), 'kB', {}];
    yield ['For an image in the prompt and one that is read; the two files', over(looking, 2 * image.length), 'kB', {}];
  }
}
