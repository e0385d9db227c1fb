import { gzipSync } from 'node:zlib';
import { defineConfig } from 'vite';

const MAX_GZIPPED_BYTES = 100_000;

const sizeLimit = {
  name: 'size-limit',
  generateBundle(_options, bundle) {
    const scripts = Object.values(bundle).filter(({ type }) => type === 'chunk');
    const bytes = scripts.reduce((sum, { code }) => sum + gzipSync(code).length, 0);
    if (bytes > MAX_GZIPPED_BYTES) {
      this.error(`The console has ${bytes} bytes of gzipped JavaScript, and may have ${MAX_GZIPPED_BYTES}.`);
    }
  },
};

export default defineConfig({
  root: import.meta.dirname,
  // The server may be below any path prefix.
  base: './',
  logLevel: 'warn',
  plugins: [sizeLimit],
  build: {
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    emptyOutDir: false,
    license: { fileName: 'licenses.md' },
  },
});
