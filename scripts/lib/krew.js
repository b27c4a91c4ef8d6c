import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const EXECUTABLE = 'kubectl-why_pending';
export const COMPLETER = 'kubectl_complete-why_pending';

const GO_ARCHITECTURES = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };

const archivePrefix = ({ name, version }) => `${name}-${version}-`;

export const archiveName = (project) =>
  `${archivePrefix(project)}${process.platform}-${GO_ARCHITECTURES[process.arch] ?? process.arch}.tar.gz`;

/** Lists every archive of this version in `folder`, so that those made on other machines can be copied in. */
export function krewManifest(project, folder, baseUrl) {
  const prefix = archivePrefix(project);
  const platforms = readdirSync(folder)
    .sort()
    .flatMap((file) => {
      const [, os, arch] = (file.startsWith(prefix) && /^(\w+)-(\w+)\.tar\.gz$/.exec(file.slice(prefix.length))) || [];
      if (!os) return [];
      const sha256 = createHash('sha256')
        .update(readFileSync(join(folder, file)))
        .digest('hex');
      // krew fetches only over HTTP. With `--archive` it ignores the address, but still demands one.
      const uri = baseUrl ? `${baseUrl.replace(/\/$/, '')}/${file}` : file;
      return [{ selector: { matchLabels: { os, arch } }, uri, sha256, bin: EXECUTABLE }];
    });
  return {
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name: 'why-pending' },
    spec: {
      version: `v${project.version}`,
      shortDescription: 'Say why a pod is Pending, and prove the fix',
      description:
        "Replays the scheduler's filters on every node, names the rules that reject a pod,\n" +
        'and prints fixes that it has tried on a copy of the cluster. It only reads.\n',
      // Left alone in krew's own bin folder, the file would make krew take its home for an outdated one.
      caveats:
        "For completion, copy this file into a folder on your PATH, other than krew's:\n" +
        `~/.krew/store/why-pending/v${project.version}/${COMPLETER}\n`,
      platforms,
    },
  };
}
