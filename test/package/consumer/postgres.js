// Runs inside a project that has installed the package but not its optional driver, and prints the refusal.
import { openPostgresStore } from 'agent-reins/postgres';

await openPostgresStore('postgres://127.0.0.1:1/none').catch(({ code, message }) => console.log(code, message));
