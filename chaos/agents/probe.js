// Loaded into each node ahead of Baton. It answers any message with the size of the heap, and ends with its parent.
process.on('message', () => {
  globalThis.gc();
  process.send(process.memoryUsage().heapUsed);
});
process.on('disconnect', () => process.exit(1));
process.channel.unref();
