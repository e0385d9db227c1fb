import { afterAll, beforeAll } from 'vitest';
import { canRunS3, startS3 } from '../../scripts/servers/s3.js';

export const S3 = {
  name: 'SeaweedFS',
  found: canRunS3(),
  howToGet: 'install conda-forge\'s "seaweedfs" or run "brew install seaweedfs", and put "weed" on the PATH',
};

/** Starts an S3 server for the calling suite. The returned object is filled in by the suite's `beforeAll`. */
export function s3ForSuite() {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startS3()));
  afterAll(() => server.close?.());
  return server;
}
