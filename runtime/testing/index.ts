export * from './model/index.js';
export * from './offline.js';
