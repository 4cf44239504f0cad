import { Client, Connection } from '@temporalio/client';
import type { Runtime } from '../index.js';
import { Cluster } from './cluster.js';
import { fromFailure } from './failures.js';
import type { TemporalSettings } from './options.js';
import { Placer } from './placer.js';

/** Connects a client, and fails now if the server or the namespace is missing. */
export async function connectCluster(runtime: Runtime, settings: TemporalSettings): Promise<Cluster> {
  const { address, namespace, apiKey, tls, dataConverter } = settings;
  const connection = Connection.lazy({ address, apiKey, tls });
  const placer = new Placer(new Client({ connection, namespace, dataConverter }), settings);
  try {
    const cluster = new Cluster(runtime, placer, () => connection.close());
    await connection
      .ensureConnected()
      .then(() => connection.workflowService.describeNamespace({ namespace }))
      .catch((error: unknown) => Promise.reject(fromFailure(error, settings)));
    return cluster;
  } catch (error) {
    await connection.close();
    throw error;
  }
}
