// Runs inside Gemini CLI, ahead of it, from a copy of this file alone. It reports what ACP mode keeps to itself, and ends
// the process at once if the host has died. Nothing here holds a permission mode.

/** The notification that reports the end of a model call. */
export const STEP_METHOD = '_reins/step';

/** The notification by which the host says that it has stopped the turn, and is about to close the process. */
export const CLOSING_METHOD = '_reins/closing';

/** Holds the `NODE_OPTIONS` that Gemini CLI would have had without us. It is set only there. */
export const OWN_OPTIONS = 'AGENT_REINS_NODE_OPTIONS';

/** A piece of a `generateContent` response. A Google login's service wraps it in `response`. */
interface Piece {
  response?: Piece;
  responseId?: unknown;
  modelVersion?: unknown;
  candidates?: { finishReason?: unknown }[];
  promptFeedback?: { blockReason?: unknown };
  usageMetadata?: unknown;
}

let isClosing = false;

if (process.env[OWN_OPTIONS] !== undefined) {
  restoreOptions();
  watchParsing();
  exitUnlessClosing();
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
function watchParsing(): void {
  const { parse } = JSON;
  // Gemini CLI replaces this method, to keep logs out of the protocol.
  const write = process.stdout.write.bind(process.stdout);
  JSON.parse = (text, reviver) => {
    const value = parse(text, reviver);
    isClosing ||= value?.method === CLOSING_METHOD;
    const piece: Piece | null = value?.response ?? value;
    const reason = piece?.candidates?.[0]?.finishReason ?? piece?.promptFeedback?.blockReason;
    if (reason) {
      const params = { id: piece?.responseId, model: piece?.modelVersion, reason, usage: piece?.usageMetadata };
      write(`${JSON.stringify({ jsonrpc: '2.0', method: STEP_METHOD, params })}\n`);
    }
    return value;
  };
}

/** In mid-turn, its own shutdown kills the command and sends that result to the model. It saves its conversation as it goes. */
function exitUnlessClosing(): void {
  const exit = (code: number) => () => isClosing || process.exit(code);
  // The last frames are parsed just after the input has ended.
  process.stdin.once('end', () => setImmediate(exit(0)));
  process.once('SIGHUP', exit(129)).once('SIGINT', exit(130)).once('SIGTERM', exit(143));
}
