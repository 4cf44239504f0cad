const INSPECTOR = 'https://stately.ai';

/** The page's address holds the token, so no request may name it, and no other page may frame it. */
export const PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'content-security-policy': `frame-ancestors 'none'; frame-src ${INSPECTOR}; connect-src 'self'`,
};

/** Frames Stately's inspector, and hands it the relay's messages once it has said that it is ready. */
export const PAGE = `<!doctype html>
<title>Reins inspector</title>
<style>
  body { margin: 0; font: 1rem system-ui }
  p { margin: 1rem }
  iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0; visibility: hidden }
</style>
<p>Loading Stately's inspector from ${INSPECTOR}, which needs the internet…</p>
<iframe title="Stately's inspector" src="${INSPECTOR}/inspect"></iframe>
<script>
  const frame = document.querySelector('iframe');
  const ready = new Promise((resolve) => {
    addEventListener('message', ({ origin, data }) => {
      if (origin === '${INSPECTOR}' && data?.type === '@statelyai.connected') resolve();
    });
  });
  ready.then(() => (frame.style.visibility = 'visible'));
  new WebSocket(location.href.replace('http', 'ws')).onmessage = ({ data }) => {
    ready.then(() => frame.contentWindow.postMessage(JSON.parse(data), '${INSPECTOR}'));
  };
</script>
`;
