import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Makes `NAME.crt` and `NAME.key` in `dir`: an authority if there is no `issuer`, else a certificate signed by it. */
export function makeCertificate(dir, name, { issuer, names }: { issuer?; names? } = {}) {
  const [certFile, keyFile] = [join(dir, `${name}.crt`), join(dir, `${name}.key`)];
  const extensions = [`basicConstraints=critical,CA:${names || issuer ? 'FALSE' : 'TRUE'}`];
  if (names) extensions.push(`subjectAltName=${names.join()}`);
  const args = [
    ...'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' '),
    ...['-subj', `/CN=${name}`, '-out', certFile, '-keyout', keyFile],
    ...extensions.flatMap((extension) => ['-addext', extension]),
    ...(issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : []),
  ];
  execFileSync('openssl', args, { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}
