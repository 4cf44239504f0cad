// The layout engine, as a file of its own. It is six times the rest of the page, and only a workflow's chart needs it.
export { default } from 'elkjs/lib/elk.bundled.js';
