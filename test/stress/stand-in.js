import { jsonLines } from 'agent-reins/adapter';

// A real process for a fraction of a real agent's cost. It notes its start, each prompt and its end in $LOG.
const SCRIPT = `
note() { printf '%s\\n' "$1" >> "$LOG"; }
note start
trap 'note end' EXIT
trap exit TERM
while read -r kind id; do
  case $kind in
    reply) echo '{"say":"after"}'; echo '{"end":"completed"}'; continue ;;
    stop) echo '{"end":"aborted"}'; continue ;;
  esac
  note "prompt $id"
  case $kind in
    ask) echo '{"ask":true}' ;;
    hang) setsid sleep 600 & echo '{"say":"working"}' ;;
    *) echo '{"say":"{"}'; echo '{"say":"}"}'; echo '{"end":"completed"}' ;;
  esac
done`;

const ASK = { kind: 'approval', tool: 'shell', action: { type: 'command', command: 'make' } };

/** An adapter whose prompts are `say ID`, `ask ID` or `hang ID`. */
export const standIn = {
  kind: 'stand-in',
  capabilities: { resume: 'native', permissions: 'native' },
  async open({ env }, host) {
    let turn;
    const receive = ({ say, ask, end }) => {
      if (say) turn.emit({ type: 'message.delta', data: { messageId: 'm', text: say } });
      if (ask) turn.ask(ASK, async ({ type }) => type === 'cancel' || agent.write('reply'));
      if (end) turn.end({ status: end });
    };
    if (env.TEMP_FOLDER) await host.tempDir();
    const onLine = jsonLines(receive, host.emit);
    const agent = await host.spawn({
      command: '/bin/sh',
      args: ['-c', SCRIPT],
      env: { ...env, PATH: process.env.PATH },
      onLine,
    });
    agent.ended.then(host.lost);
    host.identify(host.resume ?? { nativeId: crypto.randomUUID() });
    return {
      prompt(next) {
        turn = next;
        return agent.write(next.prompt.split('\n')[0]);
      },
      cancel: () => agent.write('stop'),
    };
  },
};
