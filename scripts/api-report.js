// Compares each entry point's public types with its report in etc/. With --update, rewrites the reports instead.
import fs from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const root = dirname(import.meta.dirname);
const packageJsonFullPath = join(root, 'package.json');
const { name, exports } = JSON.parse(fs.readFileSync(packageJsonFullPath, 'utf8'));
const update = process.argv.includes('--update');

for (const [subpath, { types }] of Object.entries(exports)) {
  if (!types) continue;
  const entryPoint = posix.join(name, subpath);
  const config = ExtractorConfig.prepare({
    packageJsonFullPath,
    configObjectFullPath: undefined,
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: join(root, types),
      compiler: { tsconfigFilePath: join(root, 'tsconfig.json') },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFileName: entryPoint.replaceAll('/', '-'),
        reportFolder: join(root, 'etc'),
        reportTempFolder: join(root, '.cache'),
        // A type that is reachable but not exported by name is public all the same, so the report shows it.
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: 'error' } } },
    },
  });
  const { succeeded, apiReportChanged } = Extractor.invoke(config, { localBuild: update });
  if (succeeded) continue;
  process.exitCode = 1;
  if (apiReportChanged) console.error(`The API of ${entryPoint} has changed. If you meant it, run "npm run api".`);
}
