// Starts @playwright/mcp on stdin and stdout. Its settings are written here, inside the sandbox,
// so that the harness never writes to a folder where the model could have left a link.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { prepareLaunch, viewport } from './chromium.mjs';

// Meant for the user's own server. They would override the settings below.
for (const name of Object.keys(process.env)) if (name.startsWith('PLAYWRIGHT_MCP_')) delete process.env[name];
// A socket's path has a small limit, which the sandbox's temporary folder may exceed.
process.env.PWTEST_SOCKETS_DIR = '.';

const settings = {
  browser: { browserName: 'chromium', isolated: true, launchOptions: prepareLaunch(), contextOptions: { viewport } },
  outputDir: process.env.ARREIO_SCREENSHOTS,
  snapshot: { mode: 'none' }, // After a step it would go to a file. The harness asks for one instead.
  timeouts: { action: 3000, navigation: 15000, settle: 300, idle: 0 },
  codegen: 'none',
  ignoreRoots: true,
  webmcp: false,
};
fs.writeFileSync('settings.json', JSON.stringify(settings), { mode: 0o600 });

const cli = path.join(process.env.ARREIO_PLAYWRIGHT_MCP, 'cli.js');
process.argv = [process.argv[0], cli, '--config', 'settings.json'];
createRequire(cli)(cli);
