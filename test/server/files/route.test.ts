import { createHash, randomBytes } from 'node:crypto';
import { parse } from 'content-disposition';
import { expect } from 'vitest';
import { test } from '../../support/process.js';
import { get, withFiles } from './harness.js';

const BYTES = randomBytes(1_200_000);
const ETAG = `"${createHash('sha256').update(BYTES).digest('hex')}"`;
const SIZE = BYTES.length;

test('a file is served whole, by range and by condition', async () => {
  const { urls } = await withFiles([[BYTES, { filename: 'clip.mp4' }], [new Uint8Array()]]);
  const described = { etag: ETAG, 'content-length': `${SIZE}`, 'content-type': 'video/mp4', 'accept-ranges': 'bytes' };
  expect(await get(urls[0], { range: 'bytes=0-1' }, 'HEAD')).toMatchObject({ status: 200, headers: described });
  for (const [headers, status, start, end] of [
    [{}, 200, 0, SIZE],
    [{ range: 'bytes=0-0' }, 206, 0, 1],
    [{ range: 'bytes=524287-1048576' }, 206, 524_287, 1_048_577],
    [{ range: 'bytes=1100000-' }, 206, 1_100_000, SIZE],
    [{ range: 'bytes=1100000-9999999999999999999999' }, 206, 1_100_000, SIZE],
    [{ range: 'bytes=-10' }, 206, SIZE - 10, SIZE],
    [{ range: 'bytes=-9999999' }, 200, 0, SIZE],
    [{ range: 'bytes=0-4,5-9' }, 206, 0, 10],
    [{ range: 'bytes=0-4,50-90' }, 200, 0, SIZE],
    [{ range: 'bytes=a-b' }, 200, 0, SIZE],
    [{ range: 'lines=0-4' }, 200, 0, SIZE],
    [{ range: 'bytes=5-9', 'if-range': ETAG }, 206, 5, 10],
    [{ range: 'bytes=5-9', 'if-range': `W/${ETAG}` }, 200, 0, SIZE],
    [{ range: 'bytes=9999999-', 'if-range': '"other"' }, 200, 0, SIZE],
    [{ 'if-none-match': `"other", W/${ETAG}` }, 304, 0, 0],
    [{ 'if-none-match': '"other"' }, 200, 0, SIZE],
  ]) {
    const got = await get(urls[0], headers);
    const range = status === 206 ? `bytes ${start}-${end - 1}/${SIZE}` : undefined;
    const seen = [
      got.status,
      got.headers.etag,
      got.headers['content-range'],
      got.bytes.equals(BYTES.subarray(start, end)),
    ];
    expect(seen, JSON.stringify(headers)).toEqual([status, ETAG, range, true]);
  }
  const outside = { status: 416, headers: { 'content-range': `bytes */${SIZE}` } };
  expect(await get(urls[0], { range: `bytes=${SIZE}-` })).toMatchObject(outside);
  expect(await get(urls[1])).toMatchObject({ status: 200, headers: { 'content-length': '0' } });
});

test('any name is saved as a safe one, and no type is that of a script or a style', async () => {
  const cases = [
    [{ filename: 'Résumé 報告 🎉.pdf' }, 'Résumé 報告 🎉.pdf', 'application/pdf'],
    [{ filename: '../../etc/passwd' }, expect.stringMatching(/^[^/]*etc_passwd$/), 'application/octet-stream'],
    [{ filename: 'a"\r\nSet-Cookie: b\0.txt' }, 'a_ Set-Cookie_ b_.txt', 'text/plain'],
    [{ filename: 'a\u202egnp\ud800.txt' }, 'a_gnp_.txt', 'text/plain'],
    [{ filename: 'NUL' }, 'NUL_', 'application/octet-stream'],
    [{ mediaType: 'text/csv; charset=utf-8' }, 'file.csv', 'text/csv; charset=utf-8'],
    [{ filename: 'a.js' }, 'a.js', 'text/plain'],
    [{ filename: 'a.css' }, 'a.css', 'text/plain'],
    [{ mediaType: 'image/png; a=b, text/javascript' }, 'file.png', 'image/png'],
  ];
  const { urls } = await withFiles(cases.map(([options]) => [Buffer.from('x'), options]));
  for (const [index, [, filename, mediaType]] of cases.entries()) {
    const { headers } = await get(urls[index]);
    expect(headers['content-disposition']).toMatch(/^attachment; [ -~]+$/);
    expect([parse(headers['content-disposition']).parameters.filename, headers['content-type']]).toEqual([
      filename,
      mediaType,
    ]);
  }
});
