// Runs inside Gemini CLI, ahead of it, from a copy of this file alone. It reports what ACP mode keeps to itself, and ends
// the process when the host lets go of it. Nothing here holds a permission mode.

/** The notification that reports the end of a model call. */
export const STEP_METHOD = '_reins/step';

/** Holds the `NODE_OPTIONS` that Gemini CLI would have had without us. It is set only there. */
export const OWN_OPTIONS = 'AGENT_REINS_NODE_OPTIONS';

/** A piece of a `generateContent` response. A Google login's service wraps it in `response`. */
interface Piece {
  response?: Piece;
  responseId?: unknown;
  candidates?: { finishReason?: unknown }[];
  promptFeedback?: { blockReason?: unknown };
  usageMetadata?: unknown;
}

if (process.env[OWN_OPTIONS] !== undefined) {
  restoreOptions();
  reportSteps();
  exitWhenDismissed();
}

/** Commands inherit the environment. */
function restoreOptions(): void {
  const own = process.env[OWN_OPTIONS];
  delete process.env[OWN_OPTIONS];
  if (own) process.env.NODE_OPTIONS = own;
  else delete process.env.NODE_OPTIONS;
}

/**
 * Gemini CLI drops a step's finish reason, and gives token counts only for a turn that ends well. Each kind of login
 * has an HTTP client of its own, and all that those share is the parser.
 */
function reportSteps(): void {
  const { parse } = JSON;
  // Gemini CLI replaces this method, to keep logs out of the protocol.
  const write = process.stdout.write.bind(process.stdout);
  JSON.parse = (text, reviver) => {
    const value = parse(text, reviver);
    const piece: Piece | null = value?.response ?? value;
    const reason = piece?.candidates?.[0]?.finishReason ?? piece?.promptFeedback?.blockReason;
    if (reason) {
      const params = { id: piece?.responseId, reason, usage: piece?.usageMetadata };
      write(`${JSON.stringify({ jsonrpc: '2.0', method: STEP_METHOD, params })}\n`);
    }
    return value;
  };
}

/** Its own shutdown kills the running command and sends that result to the model. It saves its conversation as it goes. */
function exitWhenDismissed(): void {
  process.stdin.once('end', () => process.exit(0));
  for (const [signal, code] of [
    ['SIGHUP', 129],
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ] as const) {
    process.once(signal, () => process.exit(code));
  }
}
