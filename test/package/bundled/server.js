// What esbuild bundles: the same route as in app/, on a plain server.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { work } from './work.js';

const server = createServer(async (request, response) => response.end(JSON.stringify(await work(await json(request)))));
server.listen(0, '127.0.0.1', () => console.log(`Ready at http://127.0.0.1:${server.address().port}`));
