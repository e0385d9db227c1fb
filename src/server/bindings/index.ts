/**
 * This folder has the bindings, each of which carries A2A's operations over one transport. What an operation does is
 * in `../operations.ts`, never here. `json-rpc/handler.ts` is the shortest example. For each request, a binding must:
 *
 * 1. Get an `Authentication` from `authenticate` (`../auth/authenticate.ts`) before it reads the body, and pass the
 *    body's size to `countBytes`. For a route with `config.binding`, `../http/routes.ts` does this.
 * 2. Run the `onClose` callbacks when the request ends, however it ends. They release limits and followers.
 * 3. Get an `OperationContext` from `createContext` (`../context.ts`), and name the operation in its `telemetry`.
 * 4. Decode the request into the wire JSON of A2A 1.0, and pass it to its function in `OPERATIONS`.
 * 5. Encode the outcome: one result, or a stream, which it reads no faster than the client does.
 * 6. Pass any error through `toProtocolError` (`../errors.ts`), record it with `telemetry.setError`, and encode it.
 *
 * A binding that clients should discover is also listed in the card's interfaces, in `../cards/card.ts`.
 *
 * The bindings over HTTP are exported here. `grpc/listener.ts` and `kafka/open.ts` are used only when configured.
 * So is `mcp/route.ts`. `in-process/` is `server.client`. Files named `legacy` translate between A2A 0.3 and 1.0.
 */
export { handleJsonRpc, sendJsonRpcError } from './json-rpc/handler.js';
export { addRestRoutes, sendRestError } from './rest/handler.js';
