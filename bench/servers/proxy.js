/** A proxy with its default settings. Arguments: the store, one that is unused, and the options of `proxyAgent` as JSON. */
import { proxyAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';

const [db, , json] = process.argv.slice(2);
const { url } = await serve({ agents: [await proxyAgent(JSON.parse(json))], port: 0, db });
announce({ url });
