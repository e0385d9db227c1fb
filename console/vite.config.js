import { defineConfig } from 'vite';

export default defineConfig({
  root: import.meta.dirname,
  // The server may be below any path prefix.
  base: './',
  logLevel: 'warn',
  // This leaves out the vendors' media types, which are most of the table and of which the page shows none.
  resolve: { alias: { mime: 'mime/lite' } },
  build: {
    // The content security policy allows a data: URL only for images and media.
    assetsInlineLimit: 0,
    emptyOutDir: false,
    license: { fileName: 'licenses.md' },
  },
});
