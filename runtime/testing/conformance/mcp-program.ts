// The program that `stdioFixture` names.
import { writeFileSync } from 'node:fs';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { tastingServer } from './mcp-fixture.js';

const [mark] = process.argv.slice(2);
if (mark) writeFileSync(mark, '');
serveStdio(() => tastingServer(process.env.FLAVOUR ?? 'bland'));
