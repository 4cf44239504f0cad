import { execFile } from 'node:child_process';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** A sandbox provider over real folders, with no isolation. The SDK ships no local one that can resume. */
export function folderSandbox(root) {
  async function open({ sessionId }) {
    const home = join(root, sessionId);
    const cwd = join(home, 'work');
    await mkdir(cwd, { recursive: true });
    const write = async ({ path, content }) => {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content);
    };
    const session = {
      id: sessionId,
      description: 'A folder.',
      defaultWorkingDirectory: cwd,
      ports: [],
      run: ({ command, workingDirectory = cwd, env, abortSignal: signal }) =>
        new Promise((resolve) => {
          const options = { cwd: workingDirectory, env: { PATH: process.env.PATH, HOME: home, ...env }, signal };
          execFile('bash', ['-c', command], options, (error, stdout, stderr) =>
            resolve({ exitCode: error ? Number(error.code) || 1 : 0, stdout, stderr }),
          );
        }),
      readBinaryFile: ({ path }) => readFile(path).catch(() => null),
      readTextFile: ({ path }) => readFile(path, 'utf8').catch(() => null),
      writeBinaryFile: write,
      writeTextFile: write,
      restricted: () => session,
      stop: async () => {},
      destroy: async () => {},
    };
    return session;
  }
  return { specificationVersion: 'harness-sandbox-v1', providerId: 'folder', createSession: open, resumeSession: open };
}
