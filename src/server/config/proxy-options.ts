import { optionProblems } from '../../proxy/check-options.js';
import type { ProxyOptions } from '../../proxy/options.js';
import { headersOf, tlsOf } from '../../workflow/connection.js';
import { authOf } from '../../workflow/secrets.js';
import type { YamlFile } from '../../workflow/yaml-file.js';
import type { ProxySource } from './proxy-schema.js';

/** Turns the `proxies` of `baton.yaml` into options of `proxyAgent`, or throws with the line of each mistake. */
export function proxyOptionsOf(sources: ProxySource[], file: YamlFile): ProxyOptions[] {
  const proxies = sources.map(({ auth, headers, tls, ...options }, index) => {
    const path = ['proxies', index];
    for (const problem of optionProblems(options)) file.report([...path, ...problem.path], problem.message);
    const { name } = options;
    if (name !== undefined && sources.findIndex((other) => other.name === name) < index) {
      file.report([...path, 'name'], `two proxies have the name "${name}". Rename one.`);
    }
    return {
      ...options,
      auth: authOf(auth, file, [...path, 'auth']),
      headers: headersOf(headers, file, [...path, 'headers']),
      tls: tlsOf(tls, file, [...path, 'tls']),
    };
  });
  file.throwIfMistakes();
  return proxies;
}
