// Runs one side of a measurement in a process of its own, so that neither warms or burdens the other.
const [, , module, name, job] = process.argv;
console.log(JSON.stringify(await (await import(`./subjects/${module}.js`))[name](JSON.parse(job))));
process.exit();
