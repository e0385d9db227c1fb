/**
 * One Firefox for a suite, and a page for each test. Puppeteer drives an ordinary Firefox over WebDriver BiDi, whereas
 * Playwright needs a patched build of its own.
 */
import { execSync } from 'node:child_process';
import { dirname } from 'node:path';
import { launch } from 'puppeteer-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { program } from '../support/requires.js';
import { scratchPath } from '../support/scratch.js';

export const FIREFOX = program('firefox-esr', "install Debian's firefox-esr");

/** Firefox reports to nobody and fetches nothing of its own. With no DNS, it can reach only an address that a test gives. */
const OFFLINE_FIREFOX = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
  'toolkit.telemetry.server': '',
  'app.normandy.enabled': false,
  'browser.region.network.url': '',
  'browser.topsites.contile.enabled': false,
  'dom.push.connection.enabled': false,
  'extensions.systemAddon.update.enabled': false,
};

let browser;

export function firefoxForSuite() {
  beforeAll(async () => {
    browser = await launch({
      browser: 'firefox',
      executablePath: execSync(`command -v ${FIREFOX.name}`).toString().trim(),
      extraPrefsFirefox: OFFLINE_FIREFOX,
      // Firefox ignores `services.settings.server` without this variable.
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
    });
  });
  afterAll(() => browser.close());
}

/** Opens the console in a new page, which saves files in the folder `downloads`. The test fails if the console throws. */
export async function openConsole(server, path) {
  const downloads = dirname(scratchPath('download'));
  const context = await browser.createBrowserContext({
    downloadBehavior: { policy: 'allow', downloadPath: downloads },
  });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  onTestFinished(() => expect(errors).toEqual([]));
  await page.goto(`${server.url}/console/${path}`);
  return { page, downloads };
}

/** Waits until the view's text has this. */
export function shows(page, text) {
  return expect.poll(() => page.$eval('main', (main) => main.textContent)).toMatch(text);
}

/** Resolves to what the keyboard pastes. */
export async function paste(page) {
  const box = await page.evaluateHandle(() => document.body.appendChild(document.createElement('textarea')));
  await box.focus();
  await page.keyboard.down('Control');
  await page.keyboard.press('v');
  await page.keyboard.up('Control');
  await expect.poll(() => box.evaluate(({ value }) => value)).not.toBe('');
  return box.evaluate(({ value }) => value);
}
