import { chromium } from 'playwright-core';
import { programPath } from './program-path.js';

/** Starts the first of these builds of Chromium that is on the PATH, with none of its own traffic. */
export function launchChromium(builds = ['chromium']) {
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  return chromium.launch({ executablePath: programPath(...builds), args });
}
