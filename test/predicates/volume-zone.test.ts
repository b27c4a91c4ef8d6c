import { BETA_ZONE, REGION, ZONE } from '../../src/model/well-known.js';
import { node } from '../support/builders.js';
import { bound, claim, mounting } from '../support/volumes.js';
import { PASSES, ruleTable, UNCHECKED } from './outcomes.js';

const MISMATCH = ['zoneMismatch'];
const labelled = (labels, nodeLabels?) => [
  mounting('data'),
  [...bound('data', { labels }), ...(nodeLabels ? [node('a', { labels: nodeLabels })] : [])],
];

ruleTable(
  'VolumeZone',
  [node('a', { labels: { [ZONE]: 'east' } })],
  [
    ['the same zone', ...labelled({ [ZONE]: 'east' }), PASSES],
    ['another zone', ...labelled({ [ZONE]: 'west' }), MISMATCH],
    ['one of several', ...labelled({ [ZONE]: 'west__east' }), PASSES],
    ['a list with an empty piece is ignored', ...labelled({ [ZONE]: 'west____north' }), PASSES],
    ['a node with none of the keys', ...labelled({ [ZONE]: 'west' }, {}), PASSES],
    ['a node with only another of them', ...labelled({ [REGION]: 'eu' }), MISMATCH],
    ['a beta key falls back to the GA one', ...labelled({ [BETA_ZONE]: 'east' }), PASSES],
    ['but not before 1.29', ...labelled({ [BETA_ZONE]: 'east' }), MISMATCH, { version: 'v1.28.9' }],
    ['nor the other way', ...labelled({ [ZONE]: 'east' }, { [BETA_ZONE]: 'east' }), MISMATCH],
    [
      'an ephemeral volume is skipped',
      { volumes: [{ name: 'tmp', ephemeral: {} }] },
      bound('web-tmp', { labels: { [ZONE]: 'west' } }),
      PASSES,
    ],
    [
      'volumes unread',
      mounting('data'),
      [claim('data', { volumeName: 'pv' })],
      UNCHECKED,
      { unread: ['PersistentVolume'] },
    ],
    [
      'volumes unread, for an unbound claim',
      mounting('data'),
      [claim('data')],
      PASSES,
      { unread: ['PersistentVolume'] },
    ],
  ],
);
