import { jsonLines } from 'agent-reins/adapter';

// Runs each line of its stdin as a command, and answers with its status and output.
const SCRIPT = `while IFS= read -r line; do
  out=$(eval "$line" 2>&1 < /dev/null); code=$?
  printf '{"code":%s,"out":"%s"}\\n' $code "$(printf %s "$out" | base64 | tr -d '\\n')"
done`;

/** An adapter whose prompts are shell commands. A turn's text is `ok` or `failed`, a colon, and the output. `$1` is the system prompt. */
export const shellAgent = {
  kind: 'shell',
  capabilities: {
    resume: 'native',
    permissions: 'native',
    rules: 'native',
    confinedReads: 'native',
    skills: 'native',
    systemPrompt: 'native',
  },
  home: { login: { folder: '.shell', file: 'login', variable: 'SHELL_HOME', command: 'shell login' } },
  async open({ env, inheritedEnv, executable = 'sh', systemPrompt }, host) {
    let turn;
    const answer = ({ code, out }) =>
      turn.end({ status: 'completed', text: `${code ? 'failed' : 'ok'}:${Buffer.from(out, 'base64')}` });
    const agent = await host.spawn({
      command: executable,
      args: ['-c', SCRIPT, 'shell-agent', systemPrompt ?? ''],
      env: { ...inheritedEnv, ...env },
      installHint: 'get a shell',
      onLine: jsonLines(answer, host.emit),
    });
    agent.ended.then(host.lost);
    host.identify({ nativeId: host.resume?.nativeId ?? crypto.randomUUID() });
    return {
      prompt(next) {
        turn = next;
        return agent.write(next.prompt);
      },
      cancel: async () => {},
    };
  },
};
