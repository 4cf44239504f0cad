import { chromium } from 'playwright-core';
import { programPath } from './program-path.js';

/** Starts the `chromium` on the PATH, with none of its own traffic. */
export function launchChromium() {
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  return chromium.launch({ executablePath: programPath('chromium'), args });
}
