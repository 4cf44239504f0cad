import { describe } from 'vitest';
import { staysContained } from '../adapters/claude/containment.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';

const sshd = await startSshd();

describe('claude in the sandbox', () => staysContained('claude', SANDBOX));
describe('claude over ssh', () => staysContained('claude', sshd.executor));
describe('claude behind a command prefix', () => staysContained('claude', sshd.prefixed));
describe('acp:claude-code over ssh', () => staysContained('acp:claude-code', sshd.executor));
