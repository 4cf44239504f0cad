import { setTimeout as delay } from 'node:timers/promises';
import open from 'open';
import { filterInspector, type Inspector, type InspectorFilter, ReinsError } from '../index.js';
import { Backlog } from './backlog.js';
import { startRelay } from './relay.js';

/** How `openInspector` starts. */
export interface InspectorOptions extends InspectorFilter {
  /** Whether to open a browser. Default: true. */
  browser?: boolean | undefined;
  /** Default: a free one. */
  port?: number | undefined;
}

/** A relay from this process to Stately's inspector. */
export interface OpenInspector extends AsyncDisposable {
  /** For `createRuntime`, and for `createActor` with a machine of yours. */
  readonly inspect: Inspector;
  /** The page to open. It holds the token, and with `ws:` for `http:` it is the WebSocket's address. */
  readonly url: string;
  /** Resolves when the first viewer has connected. */
  readonly viewed: Promise<void>;
  /** Sends what is left and stops the relay. Until then it keeps the process alive. */
  close(): Promise<void>;
}

/** Opens Stately's inspector through a relay that listens on loopback only and asks for a token. */
export async function openInspector(options: InspectorOptions = {}): Promise<OpenInspector> {
  const { browser = true, port = 0, payloads } = options;
  const { createInspector } = await import('@statelyai/inspect').catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new ReinsError('not_installed', "The inspector needs Stately's client. Run: npm install @statelyai/inspect", {
      cause,
    });
  });
  const backlog = new Backlog();
  const client = createInspector({ send: (event) => relay.send(backlog.add(event)) });
  const inspect = filterInspector(client.inspect, { payloads });
  const relay = await startRelay(port, () => backlog.messages());
  const close = async (): Promise<void> => {
    // Stately's client passes each event on from a timer of its own.
    await delay(0);
    await relay.close();
  };
  // With no browser to be had, `url` still works.
  if (browser) (await open(relay.launchUrl)).on('error', () => {});
  return { inspect, url: relay.url, viewed: relay.viewed, close, [Symbol.asyncDispose]: close };
}
