import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get as httpGet } from 'node:http';

/** Reads some URLs at once, each to its end, to the text `until`, or for `enough` bytes. Each must give `least`. */
export async function get({ urls, token, until, enough, least = 1 }) {
  const began = performance.now();
  const read = async (url) => {
    const [response] = await once(httpGet(url, { headers: { authorization: `Bearer ${token}` } }), 'response');
    assert.equal(response.statusCode, 200);
    let [bytes, tail] = [0, ''];
    for await (const chunk of response) {
      bytes += chunk.length;
      tail = tail.slice(-8) + chunk.subarray(-8);
      if (bytes >= enough || (until && tail.endsWith(until))) break;
    }
    assert.ok(bytes >= least, `${url} gave ${bytes} bytes.`);
  };
  await Promise.all(urls.map(read));
  return { ms: performance.now() - began };
}
