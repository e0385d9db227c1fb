import type { Auth, Secret } from '../client/auth/credentials.js';
import type { AuthSource } from './worker-schema.js';
import type { Path, YamlFile } from './yaml-file.js';

/** Turns a file's `auth` into credentials. They name environment variables, so no secret reaches the store. */
export function authOf(source: AuthSource | undefined, file: YamlFile, path: Path): Auth | undefined {
  const secret = (field: string, key: string): Secret => secretOf(key, file, [...path, field]);
  switch (source?.type) {
    case 'bearer':
      return { type: 'bearer', token: secret('tokenConfigKey', source.tokenConfigKey) };
    case 'api-key':
      return { type: 'api-key', key: secret('tokenConfigKey', source.tokenConfigKey), header: source.header };
    case 'oauth2': {
      const { clientSecretConfigKey, ...rest } = source;
      return { ...rest, clientSecret: secret('clientSecretConfigKey', clientSecretConfigKey) };
    }
    default:
      return undefined;
  }
}

export function secretOf(key: string, file: YamlFile, path: Path): Secret {
  const env = variableOf(key);
  if (!process.env[env]?.trim()) file.report(path, `the secret "${key}" is missing. Set the variable ${env}.`);
  return { env };
}

export function variableOf(key: string): string {
  return key.toUpperCase().replace(/[^A-Z\d]/g, '_');
}
