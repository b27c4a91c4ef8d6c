import { build } from 'esbuild';
import { ROOT } from './paths.js';

/**
 * client-node's kubeconfig module imports its whole generated API, a fetch, proxy agents and login providers.
 * The plugin has its own requests, proxies and logins, so these stay out: they would double the bundle.
 */
const slimClientNode = {
  name: 'slim-client-node',
  setup(bundler) {
    const filter = /^(\.\/gen\/index\.js|node-fetch|openid-client|rfc4648|jsonpath-plus|hpagent|socks-proxy-agent)$/;
    bundler.onResolve({ filter }, ({ importer, path }) =>
      /@kubernetes[\\/]client-node[\\/]/.test(importer) ? { path, namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

/** Loading string-width compiles a pattern of every emoji, which only a report with text beyond ASCII needs. */
const lateStringWidth = {
  name: 'late-string-width',
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/, namespace: 'file' }, ({ importer, path }) =>
      /src[\\/]render[\\/]layout\.ts$/.test(importer) ? { path, namespace: 'late' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'late' }, () => ({
      contents: "export default (text) => require('string-width').default(text);",
      resolveDir: ROOT,
    }));
  },
};

export const MCP_SDK = { file: 'mcp-sdk.cjs', entry: 'scripts/lib/mcp-sdk.js' };

/** The SDK would add a fifth to what every start reads, so it is a file of its own, beside the bundle. */
const separateMcpSdk = {
  name: 'separate-mcp-sdk',
  setup(bundler) {
    bundler.onResolve({ filter: /^@modelcontextprotocol\// }, ({ importer }) =>
      /src[\\/]commands[\\/]mcp\.ts$/.test(importer) ? { path: MCP_SDK.file, namespace: 'beside' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'beside' }, ({ path }) => ({
      contents: `module.exports = require(require('node:path').join(__dirname, '${path}'));`,
    }));
  },
};

/** esbuild leaves regular expressions as they are. One wide character doubles the source in memory, and slows its reading. */
const asAscii = (code) => code.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** One CommonJS script. What the source loads with `import()` is not evaluated until then. */
export async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    target: 'node20.20',
    format: 'cjs',
    // A script run from a code cache has no module loader.
    supported: { 'dynamic-import': false },
    // oclif looks for this only to run commands that are not compiled.
    external: ['typescript'],
    plugins: [slimClientNode, lateStringWidth, separateMcpSdk],
    // Names stay and lines are short, so that stack traces and profiles can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 120,
    legalComments: 'none',
    logLevel: 'warning',
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  return { code: asAscii(outputFiles[0].text), inputs: Object.keys(inputs) };
}
