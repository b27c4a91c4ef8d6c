import { node, pod } from '../support/builders.js';
import { FINISHED, nominatedTo, PASSES, ruleTable, TERMINATING, UNCHECKED } from './outcomes.js';

const TAKEN = ['portTaken'];
const port = (fields?) => ({ ports: [{ containerPort: 80, hostPort: 80, ...fields }] });
const holder = (fields) => [pod('ops/proxy', { nodeName: 'a', ...fields })];
const init = (restartPolicy?) => holder({ initContainers: [{ name: 'init', restartPolicy, ...port() }] });

ruleTable(
  'NodePorts',
  [node('a')],
  [
    ['the same port', port(), holder(port({ protocol: 'TCP' })), TAKEN],
    ['another protocol', port(), holder(port({ protocol: 'UDP' })), PASSES],
    ['a container port alone', port({ hostPort: 0 }), holder(port({ hostPort: 0 })), PASSES],
    ['another address', port({ hostIP: '10.0.0.1' }), holder(port({ hostIP: '10.0.0.2' })), PASSES],
    ['0.0.0.0 covers IPv6 addresses', port({ hostIP: 'fd00::1' }), holder(port()), TAKEN],
    [':: is no wildcard', port({ hostIP: 'fd00::1' }), holder(port({ hostIP: '::' })), PASSES],
    ['an init container holds none', port(), init(), PASSES],
    ['a sidecar does', port(), init('Always'), TAKEN],
    ['but not before 1.34', port(), init('Always'), PASSES, { version: 'v1.33.4' }],
    ['a terminating pod still holds it', port(), holder({ ...port(), ...TERMINATING }), TAKEN],
    ['a finished one does not', port(), holder({ ...port(), ...FINISHED }), PASSES],
    ['a nominated one already does', port(), holder({ ...port(), ...nominatedTo('a') }), TAKEN],
    ['pods unread', port(), [], UNCHECKED, { unread: ['Pod'] }],
    ['pods unread, but a holder is at hand', port(), holder(port()), TAKEN, { unread: ['Pod'] }],
    ['pods unread, and no port wanted', {}, [], PASSES, { unread: ['Pod'] }],
  ],
);
