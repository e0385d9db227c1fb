/** Turns a failure to open the database into one line that says what to do. */
import { SetupError } from '../../util/setup-error.js';
import { INVALID_URL } from './url.js';

/** These are matched against an error's code and message, in order. TLS errors often share a code, or have none. */
const ADVICE: [RegExp, string][] = [
  [
    /^(\w*SELF_SIGNED_CERT|UNABLE_TO_GET_ISSUER_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE)/,
    "Baton verifies the certificate, also with sslmode=require. Put sslrootcert=FILE in the URL, with your provider's CA certificate, or sslmode=no-verify to encrypt without verifying.",
  ],
  [
    /^ERR_TLS_CERT_ALTNAME_INVALID/,
    'Use a host name that the certificate has. To verify only who signed it, put uselibpqcompat=true&sslmode=verify-ca&sslrootcert=FILE in the URL.',
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock."],
  [/does not support SSL/, 'Turn TLS on at the server, or put sslmode=disable in the URL to connect unencrypted.'],
  [/requires a valid client certificate/, 'Put sslcert=FILE&sslkey=FILE in the URL.'],
  [
    /no encryption|SSL off|SSL (connection is )?required|connection is insecure/,
    'If the server requires TLS, put sslmode=verify-full in the URL. Otherwise check that it admits the user from this machine.',
  ],
  [
    /^E[A-Z]+ .*, (open|read)\b|^ERR_OSSL|specifying a CA/,
    'Check the files that the URL names in sslrootcert, sslcert and sslkey.',
  ],
  // PgBouncer gives this code for every refusal.
  [/^08P01/, 'Check the user, the password and the name of the database.'],
  [/^28P01/, 'Check the user and the password.'],
  [/^28000/, 'Check the user, and that the server admits it from this machine.'],
  [/^3D000/, 'Create the database, or correct its name.'],
  [
    /^55P03/,
    'The store must be migrated, but another program, such as pg_dump, holds a table. Try again when it is done.',
  ],
  [/^42501 must be owner/, 'The store must be migrated. Start Baton once as the user who owns its tables.'],
  [/^25006/, 'The store must be migrated, which a standby cannot do. Name the primary, and a user who may write.'],
  [/^42501/, 'Give the user the CREATE privilege on the database, or a schema "baton" of its own.'],
];

/** `place` is the host and the database, or undefined if they are not safe to show. */
export function toSetupError(error: NodeJS.ErrnoException, place: string | undefined): SetupError {
  if (error instanceof SetupError) return error;
  const { code = '', message } = error;
  if (place === undefined || code === 'ERR_INVALID_URL') return new SetupError(INVALID_URL);
  const opening = `Cannot use PostgreSQL at ${place}`;
  if (message.includes('client password must be')) {
    return new SetupError(`${opening}: it asks for a password. Put one in the URL, or in PGPASSWORD.`);
  }
  const advice =
    ADVICE.find(([pattern]) => pattern.test(`${code} ${message}`))?.[1] ??
    'Check the URL, and that the server is running.';
  return new SetupError(`${opening}: ${message.replace(/[.:\s]+$/, '') || code}. ${advice}`);
}
