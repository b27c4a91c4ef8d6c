// Writes the schemas that -f uses without a cluster, from a real API server with every API switched on.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { schemasIn } from '../src/cluster/manifests/openapi.js';
import { findBinaries } from '../test/cluster/support/binaries.js';
import { ControlPlane } from '../test/cluster/support/control-plane.js';
import { ROOT } from './lib/paths.js';

const plane = new ControlPlane(findBinaries(process.argv[2]), {
  scheduler: false,
  controllers: false,
  featureGates: { AllAlpha: true, AllBeta: true },
  apiServerFlags: { 'runtime-config': 'api/all=true' },
});

/** One entry a line, in order, so that a new version makes a diff that can be read. */
const lines = (entries: object): string =>
  Object.entries(entries)
    .map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`)
    .sort()
    .join(',\n');

const documentAt = async (path: string) => json(await plane.api.open('GET', path));

try {
  await plane.start();
  const { paths } = await documentAt('/openapi/v3');
  const served = Object.keys(paths).filter((path) => /^(api|apis\/[^/]+)\/v\d/.test(path));
  const { types, definitions } = schemasIn(await Promise.all(served.map((path) => documentAt(`/openapi/v3/${path}`))));
  writeFileSync(
    join(ROOT, 'src/cluster/manifests/bundled-schemas.json'),
    `{"version":"1.${plane.minor}",\n"types":{\n${lines(types)}\n},\n"definitions":{\n${lines(definitions)}\n}}\n`,
  );
} finally {
  await plane.stop();
}
