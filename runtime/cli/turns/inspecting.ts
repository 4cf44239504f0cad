import { once } from 'node:events';
import type { OpenInspector } from '../../inspect/index.js';
import type { Screen } from '../screen.js';
import type { Stop } from '../stop.js';

/** Opens the inspector for `--inspect`, and a browser too if a person is present. */
export async function startInspecting(screen: Screen): Promise<OpenInspector> {
  const { openInspector } = await import('../../inspect/index.js');
  const inspector = await openInspector({ browser: screen.canAsk });
  screen.note(`Inspector: ${inspector.url}`, 'cyan');
  return inspector;
}

/** A short turn can end before the browser has loaded, so a person gets time to open the page. */
export async function stopInspecting(inspector: OpenInspector, screen: Screen, stop: Stop): Promise<void> {
  if (screen.canAsk && !stop.cancel.aborted) {
    const notice = setTimeout(() => screen.note('Waiting for the inspector to be opened. Ctrl-C ends this.', 'dim'));
    await Promise.race([inspector.viewed, once(stop.cancel, 'abort')]);
    clearTimeout(notice);
  }
  await inspector.close();
}
