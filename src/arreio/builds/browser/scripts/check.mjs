// Runs one browser check: node check.mjs SCRIPT. Exits 0 only if the script opened a page and ran to its end.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { prepareLaunch, viewport } from './chromium.mjs';

const STEP_MS = 3000;
const NAVIGATION_MS = 15000;
const TOTAL_MS = 60000;
const TIDY_MS = 3000;
const SHAPE = 'export default async ({ page, expect }) => { ... }';
const SOURCE_NAME = '/arreio-check.mjs';

const script = process.argv[2] ?? '';
const pageErrors = new Set();
const unanswered = new Map();
const notAwaited = new Set();
let source = '';
let browser;
let context;
let hasLoadedPage = false;
let verdict;

const say = line => fs.writeSync(1, `${line.length > 240 ? `${line.slice(0, 239)}…` : line}\n`);
const oneLine = text => String(text).replace(/\s+/g, ' ').trim();
const after = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

async function load() {
  source = fs.readFileSync(script, 'utf8');
  // From a data: address it can import only Node's own modules, and nothing that the builder could change.
  const code = Buffer.from(`${source}\n//# sourceURL=${SOURCE_NAME}`).toString('base64');
  const loaded = await import(`data:text/javascript;base64,${code}`).catch(error => {
    if (!error?.message?.includes('data:text/javascript')) throw error;
    throw new Error(`A check cannot import packages or files. Write: ${SHAPE}`);
  });
  if (typeof loaded.default !== 'function') throw new Error(`It exports no function. Write: ${SHAPE}`);
  return loaded.default;
}

// An assertion that lacks its `await` must still count.
function tracked(subject) {
  const follow = value => {
    if (!(value instanceof Promise)) return Object(value) === value ? tracked(value) : value;
    notAwaited.add(value);
    const claiming = name => [name, (...handlers) => (notAwaited.delete(value), value[name](...handlers))];
    return Object.fromEntries(['then', 'catch', 'finally'].map(claiming));
  };
  return new Proxy(subject, {
    get: (target, key) => (/^(to[A-Z]|not$|poll$|soft$)/.test(String(key)) ? follow(target[key]) : target[key]),
    apply: (target, self, values) => follow(Reflect.apply(target, self, values)),
  });
}

function watch() {
  context.on('response', response => (hasLoadedPage ||= response.request().isNavigationRequest()));
  context.on('weberror', failure => pageErrors.add(oneLine(failure.error())));
  context.on('console', message => {
    const { url } = message.location();
    if (message.type() === 'error' && !url.endsWith('/favicon.ico')) pageErrors.add(oneLine(`${message.text()} ${url}`));
  });
  context.on('dialog', dialog => {
    unanswered.set(dialog, `${dialog.type()} ${JSON.stringify(dialog.message())}`);
    if (context.listenerCount('dialog') === 1 && !dialog.page()?.listenerCount('dialog')) {
      // Left open, it would freeze the page.
      dialog[dialog.type() === 'beforeunload' ? 'accept' : 'dismiss']().catch(() => {});
      return;
    }
    for (const name of ['accept', 'dismiss']) {
      const answer = dialog[name].bind(dialog);
      dialog[name] = (...values) => (unanswered.delete(dialog), answer(...values));
    }
  });
}

async function run() {
  const check = await load();
  // Resolved from the installation, so that the project's node_modules plays no part.
  const require = createRequire(path.join(process.env.ARREIO_PLAYWRIGHT_MCP, 'cli.js'));
  const { chromium, expect } = require('playwright/test');
  const project = process.cwd();
  browser = await chromium.launch(prepareLaunch());
  process.chdir(project);
  context = await browser.newContext({ baseURL: process.env.ARREIO_URL || undefined, viewport });
  context.setDefaultTimeout(STEP_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_MS);
  watch();
  await check({ page: await context.newPage(), context, expect: tracked(expect.configure({ timeout: STEP_MS })) });
  await Promise.all(notAwaited);
  if (!hasLoadedPage) throw new Error("It opened no page. Start with: await page.goto('/');");
}

function explain(error) {
  const line = Number(String(error?.stack).split(`${SOURCE_NAME}:`)[1]?.match(/^\d+/)?.[0]);
  say(line ? `Failed at ${script}:${line}: ${oneLine(source.split('\n')[line - 1])}` : `Failed: ${script}`);
  const [message, log = ''] = stripVTControlCharacters(String(error?.message ?? error)).split(/\n(?:Call log|Browser logs):/);
  const causes = log.split('\n').filter(each => /waiting for (get|loc)|element is |intercepts|did not find|\[err\]/.test(each));
  const lines = message.split('\n').map(oneLine).filter(Boolean).slice(0, 6);
  if (!message.includes('Locator:') && causes.length) lines.push(oneLine(causes.at(-1)));
  lines.forEach(say);
  for (const each of [...pageErrors].slice(0, 3)) say(`Page error: ${each}`);
  for (const each of [...new Set(unanswered.values())].slice(0, 3)) say(`Nobody answered the dialog: ${each}`);
}

async function saveScreenshot() {
  const name = `${path.parse(script).name}-${verdict}.png`;
  await context?.pages().at(-1)?.screenshot({ path: path.join(process.env.ARREIO_SCREENSHOTS, name) });
}

// A script that calls process.exit(0) has not run to its end.
process.on('exit', () => {
  if (!verdict) say(`Failed: ${script} stopped before its end.`);
  process.exitCode = verdict === 'passed' ? 0 : 1;
});

try {
  await Promise.race([
    run(),
    new Promise((_, reject) => process.on('uncaughtException', reject).on('unhandledRejection', reject)),
    after(TOTAL_MS).then(() => Promise.reject(new Error(`It did not end in ${TOTAL_MS / 1000} s.`))),
  ]);
  verdict = 'passed';
  say(`Passed: ${script}`);
} catch (error) {
  verdict = 'failed';
  explain(error);
}
await Promise.race([saveScreenshot(), after(TIDY_MS)]).catch(error => say(`No screenshot: ${oneLine(error.message)}`));
await Promise.race([browser?.close(), after(TIDY_MS)]).catch(() => {});
process.exit();
