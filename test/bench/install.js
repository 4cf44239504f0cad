// Installs the peers without their own copies of the CLIs: both sides of a comparison run the pinned ones.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { isInstalled } from '../setup/is-installed.js';

const cwd = join(import.meta.dirname, 'peers');
const args = ['install', '--no-save', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
if (!isInstalled(cwd)) execFileSync('npm', args, { cwd, stdio: ['ignore', 2, 2] });
