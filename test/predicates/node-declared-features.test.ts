import { node } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

const MISSING = ['featuresMissing'];
const V36 = { version: 'v1.36.0' };
const userNamespace = { hostNetwork: true, hostUsers: false };
const restartsAll = { initContainers: [{ name: 'init', restartPolicyRules: [{ action: 'RestartAllContainers' }] }] };
const bindOptions = { containers: [{ name: 'app', volumeMounts: [{ name: 'data', bindMountOptions: ['noexec'] }] }] };

ruleTable(
  'NodeDeclaredFeatures',
  [node('a', { status: { declaredFeatures: ['UserNamespacesHostNetworkSupport'] } })],
  [
    ['most pods need none', {}, [node('a')], PASSES, V36],
    ['a feature that the node declares', userNamespace, [], PASSES, V36],
    ['one that it does not', userNamespace, [node('a')], MISSING, V36],
    ["an init container's restart rule", restartsAll, [], MISSING, V36],
    ['nothing is checked before 1.36', restartsAll, [], PASSES, { version: 'v1.35.2' }],
    ['bind mount options', bindOptions, [], MISSING, { version: 'v1.37.0' }],
    ['but not before 1.37', bindOptions, [], PASSES, V36],
  ],
);
