import { describe, expect, test } from '@jest/globals';
import { workingClasses } from '../../../src/explain/storage/node-plugin.js';
import { ANNOTATION } from '../../../src/model/well-known.js';
import { minutesAgo, node, pod, snapshotOf } from '../../support/builders.js';
import { event } from '../../support/said.js';
import {
  allowing,
  claim,
  DEFAULT_CLASS,
  DRIVER_ZONE,
  mounting,
  storageClass,
  TENANT,
  volume,
  zonalNode,
  ZONE,
} from '../../support/volumes.js';
import { codesFor, only } from '../volume-findings.js';

const app = pod('app', mounting('data'));
const east = zonalNode('a', 'east-1');
const classless = claim('data', { storageClassName: undefined });

describe('a claim without a class', () => {
  test('is told that there is no default, and which classes work', () => {
    const { text } = only('ClaimHasNoClass', [
      app,
      east,
      classless,
      storageClass(),
      storageClass('dead', { provisioner: 'gone.csi.io' }),
    ]);
    expect(text).toContain('is-default-class');
    expect(text).toContain('Classes with a working provisioner: fast.');
  });

  test.each([
    ['v1.34.3', 1, true],
    ['v1.34.3', 60, null],
    ['v1.25.3', 1, undefined],
  ])('beside a default on %s, after %d minutes, has waitHelps %s', (version, minutes, waitHelps) => {
    const made = claim('data', { storageClassName: undefined, metadata: { creationTimestamp: minutesAgo(minutes) } });
    const objects = [app, east, made, storageClass('fast', { annotations: DEFAULT_CLASS })];
    expect(only('ClaimHasNoClass', objects, { version }).waitHelps).toBe(waitHelps);
  });

  test('that opted out is not promised the default', () => {
    const objects = [
      app,
      east,
      claim('data', { storageClassName: '' }),
      storageClass('fast', { annotations: DEFAULT_CLASS }),
    ];
    expect(only('ClaimHasNoClass', objects).message).toContain('storageClassName ""');
  });

  test('in pasted text, which hides that it opted out, is not promised the default', () => {
    const metadata = { ...classless.metadata, annotations: { [ANNOTATION.unprintedFields]: 'request' } };
    const objects = [app, east, { ...classless, metadata }, storageClass('fast', { annotations: DEFAULT_CLASS })];
    const { waitHelps, text } = only('ClaimHasNoClass', objects);
    expect(waitHelps).toBeNull();
    expect(text).toContain('may have storageClassName ""');
  });

  test('is shown a volume that differs only by having one', () => {
    const { text } = only('ClaimHasNoClass', [app, east, classless, volume('pv-1', { storageClassName: 'manual' })]);
    expect(text).toContain('pv-1, has class manual, and the claim no class');
  });

  test('says nothing of defaults to a tenant', () => {
    expect(only('ClaimHasNoClass', [app, classless], TENANT).text).not.toMatch(/no class is marked|has no default/);
  });
});

describe('a class that does not exist', () => {
  const lost = claim('data', { storageClassName: 'fats' });

  test('is offered the near name', () => {
    expect(only('StorageClassMissing', [app, east, lost, storageClass()]).message).toContain(
      'the nearest name is fast',
    );
  });

  test("is known to a tenant only by the claim's event", () => {
    const said = event(lost, 'ProvisioningFailed', 'storageclass.storage.k8s.io "fats" not found');
    expect(codesFor([app, lost], TENANT)).toEqual([]);
    expect(codesFor([app, lost, said], TENANT)).toEqual(['StorageClassMissing']);
  });
});

test('several defaults are noted beside a fault of the one that won', () => {
  const defaults = [
    storageClass('fast', { annotations: DEFAULT_CLASS, provisioner: 'gone.csi.io' }),
    storageClass('slow', { annotations: DEFAULT_CLASS }),
  ];
  expect(only('CSIDriverNotInstalled', [app, east, claim(), defaults]).text).toContain(
    'fast and slow are each marked as the default',
  );
});

describe('allowedTopologies', () => {
  test('with zones that have no nodes', () => {
    const { text } = only('AllowedTopologiesExcludeNodes', [
      app,
      east,
      claim(),
      storageClass('fast', allowing(DRIVER_ZONE, 'east-3')),
    ]);
    expect(text).toContain(`require ${DRIVER_ZONE}=east-3`);
    expect(text).toContain('Node a is in east-1.');
  });

  test('with a key that no node has', () => {
    const { text } = only('AllowedTopologiesExcludeNodes', [
      app,
      east,
      claim(),
      storageClass('fast', allowing('old/zone', 'east-1')),
    ]);
    expect(text).toContain(`has no label old/zone, only ${ZONE}=east-1`);
  });

  test('are no cause while an allowed node fits', () => {
    expect(
      codesFor([app, east, zonalNode('b', 'east-2'), claim(), storageClass('fast', allowing(DRIVER_ZONE, 'east-2'))]),
    ).toEqual([]);
  });

  test('are no cause on nodes that the pod was not meant for', () => {
    const big = pod('app', { ...mounting('data'), nodeSelector: { [ZONE]: 'east-2' }, requests: { cpu: '9' } });
    expect(
      codesFor([big, east, zonalNode('b', 'east-2'), claim(), storageClass('fast', allowing(DRIVER_ZONE, 'east-2'))]),
    ).toEqual([]);
  });

  test.each([
    ['before a node is chosen', undefined],
    ['after the event has expired', 'a'],
  ])('with a key that the driver does not report are found %s', (_, selected) => {
    const finding = only('TopologyKeyNotReported', [
      app,
      east,
      claim('data', { selected }),
      storageClass('fast', allowing(ZONE, 'east-1')),
    ]);
    expect(finding.message).toContain(
      `use ${ZONE}, but on a the driver disk.csi.example.com reports only ${DRIVER_ZONE}`,
    );
    expect(finding.holdsPod).toBe(true);
  });

  test('that have been mended are not blamed for the old event', () => {
    const data = claim('data', { selected: 'a' });
    const said = event(
      data,
      'ProvisioningFailed',
      'topology map[a:b] from selected node "a" is not in requisite: [map[c:b]]',
    );
    const finding = only('ProvisioningInProgress', [
      app,
      east,
      data,
      said,
      storageClass('fast', allowing(DRIVER_ZONE, 'east-1')),
    ]);
    expect(finding.waitHelps).toBeNull();
  });
});

test('working classes are those with a sign of their provisioner, the default first', () => {
  const made = volume('pv-1', { annotations: { 'pv.kubernetes.io/provisioned-by': 'example.com/nfs' } });
  const snapshot = snapshotOf([
    ...east,
    node('b'),
    made,
    storageClass('fast'),
    storageClass('nfs', { provisioner: 'example.com/nfs', annotations: DEFAULT_CLASS }),
    storageClass('unseen', { provisioner: 'example.com/other' }),
    storageClass('gp2', { provisioner: 'kubernetes.io/aws-ebs' }),
    storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' }),
  ]);
  expect(workingClasses(snapshot).map(({ metadata }) => metadata.name)).toEqual(['nfs', 'fast']);
});
