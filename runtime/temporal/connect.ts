import { Client, Connection } from '@temporalio/client';
import type { Runtime } from '../index.js';
import { Cluster } from './cluster.js';
import { fromFailure } from './failures.js';
import { fleetOf, type TemporalSettings } from './options.js';
import { Placer } from './placer.js';

/** Connects a client, and fails now if the server or the namespace is missing. */
export async function connectCluster(runtime: Runtime, settings: TemporalSettings): Promise<Cluster> {
  const { address, namespace, apiKey, tls, dataConverter } = settings;
  const connection = Connection.lazy({ address, apiKey, tls });
  const placer = new Placer(new Client({ connection, namespace, dataConverter }), settings);
  const leave = runtime.fleets.connect(fleetOf(settings), (id, response) => cluster.respond(id, response));
  const disconnect = (): Promise<void> => {
    leave();
    return connection.close();
  };
  let cluster: Cluster;
  try {
    cluster = new Cluster(runtime, placer, disconnect);
    await connection
      .ensureConnected()
      .then(() => connection.workflowService.describeNamespace({ namespace }))
      .catch((error: unknown) => Promise.reject(fromFailure(error, settings)));
    return cluster;
  } catch (error) {
    await disconnect();
    throw error;
  }
}
