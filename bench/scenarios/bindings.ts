/** REST beside JSON-RPC, and gRPC beside the SDK's. */
import { BATON, SDK_SQLITE, withServer, withServers } from '../contenders.js';
import { grpcEchoesPerSecond } from '../grpc.js';
import { ratioRow, row } from '../rows.js';
import { inTurns, type Effort, type Row } from '../scenario.js';
import { rateOf } from '../wrk.js';

export async function bindings({ rounds, seconds }: Effort): Promise<Row[]> {
  const { rest, rpc } = await withServer(BATON, ({ url }) =>
    inTurns(rounds, { rpc: url, rest: `${url}/message:send` }, (endpoint) => rateOf(endpoint, seconds)),
  );
  const { baton, sdk } = await withServers(
    { baton: { ...BATON, grpc: true }, sdk: { ...SDK_SQLITE, grpc: true } },
    (both) => inTurns(rounds, both, ({ grpcAddress }) => grpcEchoesPerSecond(grpcAddress, seconds)),
  );
  return [
    ratioRow('Tasks over REST against JSON-RPC', rest, rpc, { least: 0.9 }),
    row(`Tasks over gRPC, ${BATON.name}`, baton, 'a second'),
    ratioRow(`Tasks over gRPC, Baton against the ${SDK_SQLITE.name}`, baton, sdk, { least: 3 }),
  ];
}
