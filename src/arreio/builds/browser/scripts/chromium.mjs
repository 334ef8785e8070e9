// How Chromium starts, for the model and for checks alike.

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const viewport = { width: 1024, height: 768 };

// Moves this process to a folder that is deleted on exit. Chromium must be launched from there.
export function prepareLaunch() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'arreio-browser-'));
  process.on('exit', () => {
    try {
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {} // A leftover must not change the exit code.
  });
  process.chdir(folder);
  // The home folder is read-only in the sandbox.
  const writable = { XDG_CONFIG_HOME: folder, XDG_CACHE_HOME: folder, XDG_RUNTIME_DIR: folder };
  Object.assign(process.env, writable, { TMPDIR: folder });
  return {
    executablePath: process.env.ARREIO_CHROMIUM,
    headless: true,
    // Its own sandbox cannot start as root, nor everywhere inside ours.
    chromiumSandbox: false,
    args: ['--disable-gpu', '--disable-quic'],
    env: {
      ...process.env,
      // It makes a socket there, and dies if the path is longer than about 100 bytes.
      TMPDIR: '.',
      // It often starts through a shell script, which must not run the project's programs.
      PATH: '/usr/local/bin:/usr/bin:/bin',
    },
  };
}
