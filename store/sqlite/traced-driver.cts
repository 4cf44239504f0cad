/** better-sqlite3 under a name that a bundler sees. Next.js then takes the package along into a standalone build. */
export = (): unknown => {
  try {
    return require('better-sqlite3');
  } catch {
    // Inside a `try`, a bundler also accepts that this optional package is missing.
    return undefined;
  }
};
