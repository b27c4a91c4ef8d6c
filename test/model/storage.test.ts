import { expect, test } from '@jest/globals';
import { csiDriverOf } from '../../src/knowledge/drivers.js';
import { defaultClasses } from '../../src/model/storage.js';
import { ANNOTATION } from '../../src/model/well-known.js';
import { minutesAgo, object, snapshotOf } from '../support/builders.js';

const storageClass = (name, age, annotations?) =>
  object('StorageClass', name, { annotations, metadata: { creationTimestamp: minutesAgo(age) } });

test('default classes come newest first, by either annotation', () => {
  const snapshot = snapshotOf([
    storageClass('old', 30, { [ANNOTATION.defaultClass]: 'true' }),
    storageClass('new', 20, { [ANNOTATION.betaDefaultClass]: 'true' }),
    storageClass('former', 10, { [ANNOTATION.defaultClass]: 'false' }),
    storageClass('plain', 5),
  ]);
  expect(defaultClasses(snapshot).map(({ metadata }) => metadata.name)).toEqual(['new', 'old']);
});

test('a migrated provisioner is served by its CSI driver', () => {
  expect(['kubernetes.io/aws-ebs', 'topolvm.io'].map(csiDriverOf)).toEqual(['ebs.csi.aws.com', 'topolvm.io']);
});
