/** Turns the `headers` and `tls` of a remote agent in a file into the options of a call. */
import type { Secret } from '../client/auth/credentials.js';
import type { TlsOptions } from '../client/http/request.js';
import { isKeyOf, readPemFile } from '../util/pem.js';
import { secretOf } from './secrets.js';
import type { HeadersSource, TlsSource } from './worker-schema.js';
import type { Path, YamlFile } from './yaml-file.js';

export function headersOf(
  source: HeadersSource | undefined,
  file: YamlFile,
  path: Path,
): Record<string, Secret> | undefined {
  if (!source) return undefined;
  const entries = Object.entries(source).map(([name, value]): [string, Secret] => {
    const report = (problem: string): void => file.report([...path, name], `the header "${name}" ${problem}`);
    if (!/^[\w.-]+$/.test(name)) report('must be named with letters, digits, "-", "_" and "." only.');
    if (typeof value !== 'string') return [name, secretOf(value.configKey, file, [...path, name])];
    if (/\{%|\$\{|\{\{/.test(value))
      report('cannot hold an expression. Write { configKey: NAME } to read a variable, or use "metadata".');
    else if (!/^[ -~]+$/.test(value)) report('must be one line of printable ASCII.');
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export function tlsOf(source: TlsSource | undefined, file: YamlFile, path: Path): TlsOptions | undefined {
  if (!source) return undefined;
  const [ca, cert, key] = (['ca', 'cert', 'key'] as const).map((field) => {
    const name = source[field];
    try {
      return name && readPemFile(file.resolvePath(name), field === 'key' ? 'private key' : 'certificate');
    } catch (error) {
      file.report([...path, field], (error as Error).message);
      return undefined;
    }
  });
  if ((source.cert === undefined) !== (source.key === undefined))
    file.report(path, 'mutual TLS needs both "cert" and "key".');
  if (cert && key && !isKeyOf(cert, key))
    file.report([...path, 'key'], `${String(source.key)} is not the key of the certificate ${String(source.cert)}.`);
  return { ca, cert, key };
}
