import { setImmediate } from 'node:timers/promises';
import { patchGemini } from './gemini-patches.js';
import { HostLink, restoreOptions } from './host-link.js';
import { holdRequests } from './model-calls.js';
import { FROM_HOST, TO_HOST } from './names.js';
import { nameHomeSteadily } from './steady-home.js';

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

if (restoreOptions()) {
  const host = new HostLink({ methods: { [FROM_HOST.closing]: () => (isClosing = true) } });
  watchParsing(host, nameHomeSteadily(process.env.GEMINI_CLI_HOME as string));
  holdRequests(/:(stream)?generateContent/i, async () => {
    if ((await host.beforeStep()).mayGoOn) return;
    // Gemini CLI has yet to read the cancel that came first, and would report a failure.
    await setImmediate();
    throw new DOMException('The host has stopped the turn.', 'AbortError');
  });
  exitUnlessClosing();
  await patchGemini();
}

/**
 * Gemini CLI drops a step's finish reason, and gives token counts only for a turn that ends well. Each kind of login
 * has an HTTP client of its own, and all that those share is the parser.
 */
function watchParsing(host: HostLink, withRealHome: (reply: string) => string): void {
  const { parse } = JSON;
  JSON.parse = (text, reviver) => {
    const value = parse(text, reviver);
    const piece: Piece | null = value?.response ?? value;
    const reason = piece?.candidates?.[0]?.finishReason ?? piece?.promptFeedback?.blockReason;
    if (reason) {
      const params = { id: piece?.responseId, model: piece?.modelVersion, reason, usage: piece?.usageMetadata };
      host.send({ method: TO_HOST.step, params });
    }
    if (piece?.candidates) return parse(withRealHome(text), reviver);
    // It saves each message with its time.
    if (value?.jsonrpc && value.method === 'session/prompt')
      host.send({ method: TO_HOST.prompted, params: { mark: new Date().toISOString() } });
    // For a refusal it tells the model a fixed sentence. If the request fails instead, so does the call, with that message.
    const refusal = value?.jsonrpc && value.result?._meta?.reins;
    return refusal ? { jsonrpc: value.jsonrpc, id: value.id, error: new Error(refusal.reason) } : value;
  };
}

/** In mid-turn, its own shutdown kills the command and sends that result to the model. It saves its conversation as it goes. */
function exitUnlessClosing(): void {
  const exit = (code: number) => () => isClosing || process.exit(code);
  process.stdin.once('end', exit(0));
  process.once('SIGHUP', exit(129)).once('SIGINT', exit(130)).once('SIGTERM', exit(143));
}
