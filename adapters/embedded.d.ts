/**
 * Files that Reins needs as text, by their names. The build makes these modules, in `test/setup/embed.js`. They go wherever
 * a bundler takes the code, which a file beside it would not.
 */
declare module '#embedded/*' {
  const files: Readonly<Record<string, string>>;
  export default files;
}
