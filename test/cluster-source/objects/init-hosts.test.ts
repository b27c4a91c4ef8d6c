import { expect, test } from '@jest/globals';
import { project } from '../../../src/cluster/objects/project.js';
import { ANNOTATION } from '../../../src/model/well-known.js';
import { pod } from '../../support/builders.js';

const sh = (script) => ({ command: ['sh', '-c', script] });

test.each([
  [sh('until nc -z -w 2 db 5432; do sleep 2; done'), 'wait=db'],
  [sh('until nslookup db.data.svc.cluster.local; do sleep 1; done'), 'wait=db.data.svc.cluster.local'],
  [sh('until pg_isready -U app -h "db" -p 5432; do :; done'), 'wait=db'],
  [sh('curl -u admin:hunter2 http://me:hunter2@api:8080/ready && </dev/tcp/cache/6379'), 'wait=api,wait=cache'],
  [{ args: ['--wait', 'queue:5672'] }, 'wait=queue'],
  [
    {
      env: [
        { name: 'DB_HOST', value: 'db' },
        { name: 'DB_PASSWORD', value: 'hunter2' },
      ],
    },
    'wait=db',
  ],
  [sh('mysql -phunter2; wget https://files.example.com/x; chown 1000:1000 /data; nc -z localhost 80'), undefined],
])('of an init container %j, only its hosts are kept', (fields, noted) => {
  const initContainers = [{ name: 'wait', image: 'busybox:1', ...fields }];
  const kept = project(pod('web', { nodeName: 'a', initContainers, status: { phase: 'Pending' } }), 'whole');
  expect(kept.metadata.annotations?.[ANNOTATION.initHosts]).toBe(noted);
  expect(JSON.stringify(kept)).not.toContain('hunter2');
});
