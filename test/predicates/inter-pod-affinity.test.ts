import { describe } from '@jest/globals';
import { node, object, pod, REQUIRED } from '../support/builders.js';
import { nominatedTo, PASSES, ruleTable, TERMINATING, UNCHECKED } from './outcomes.js';

const inZone = (name, zone) => node(name, { labels: { zone } });
const NODES = [inZone('a', 'east'), inZone('b', 'east'), inZone('c', 'west'), node('d')];
const on = (east, west = PASSES, keyless = PASSES) => ({ a: east, b: east, c: west, d: keyless });

const term = (matchLabels, fields?) => ({ topologyKey: 'zone', labelSelector: { matchLabels }, ...fields });
const near = (...terms) => ({ affinity: { podAffinity: { [REQUIRED]: terms } } });
const apart = (...terms) => ({ affinity: { podAntiAffinity: { [REQUIRED]: terms } } });
const DB = { app: 'db' };
const WEB = { app: 'web' };
const db = (fields?, name = 'db') => pod(name, { labels: DB, nodeName: 'a', ...fields });
const backEnd = (name) => object('Namespace', name, { labels: { tier: 'back' } });
const ofBackEnd = { namespaceSelector: { matchLabels: { tier: 'back' } } };

describe('affinity', () => {
  const UNMET = ['affinityUnmet'];
  const NOWHERE = on(UNMET, UNMET, UNMET);
  const twice = [...UNMET, ...UNMET];
  ruleTable('InterPodAffinity', NODES, [
    ["opens the target's domain", near(term(DB)), [db()], on(PASSES, UNMET, UNMET)],
    ['no target', near(term(DB)), [], NOWHERE],
    ['a target in another namespace', near(term(DB)), [db({}, 'ops/db')], NOWHERE],
    ['a nominated pod is no target', near(term(DB)), [db(nominatedTo('a'))], NOWHERE],
    [
      'one pod must match all terms',
      near(term(DB), term(WEB)),
      [db(), db({ labels: WEB }, 'peer')],
      on(twice, twice, twice),
    ],
    ['the first of its kind needs only the key', { labels: DB, ...near(term(DB)) }, [], on(PASSES, PASSES, UNMET)],
    ['a terminating pod ends that', { labels: DB, ...near(term(DB)) }, [db(TERMINATING)], on(PASSES, UNMET, UNMET)],
    [
      'one on a node without the key does not',
      { labels: DB, ...near(term(DB)) },
      [db({ nodeName: 'd' })],
      on(PASSES, PASSES, UNMET),
    ],
    ['pods unread', near(term(DB)), [], on(UNCHECKED, UNCHECKED, UNMET), { unread: ['Pod'] }],
  ]);
});

describe('anti-affinity', () => {
  const AVOIDED = on(['antiAffinity']);
  const elsewhere = [backEnd('ops'), db({}, 'ops/db')];
  const notBackEnd = { namespaceSelector: { matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] } };
  const byName = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'ops' } } };
  ruleTable('InterPodAffinity', NODES, [
    ['closes the domain, and passes a node without the key', apart(term(DB)), [db()], AVOIDED],
    ['each term is listed', apart(term(DB), term({})), [db()], on(['antiAffinity', 'antiAffinity'])],
    ['no selector matches no pod', apart(term(DB, { labelSelector: undefined })), [db()], on(PASSES)],
    ['a nominated pod closes its own node only', apart(term(DB)), [db(nominatedTo('a'))], { ...AVOIDED, b: PASSES }],
    ['a listed namespace', apart(term(DB, { namespaces: ['ops'] })), elsewhere, AVOIDED],
    ["which drops the pod's own", apart(term(DB, { namespaces: ['ops'] })), [db()], on(PASSES)],
    ['a selected namespace', apart(term(DB, ofBackEnd)), elsewhere, AVOIDED],
    ['a namespace that is ruled out', apart(term(DB, notBackEnd)), elsewhere, on(PASSES), { version: 'v1.33.4' }],
    ['which 1.34 fails to rule out', apart(term(DB, notBackEnd)), elsewhere, AVOIDED],
    [
      'and some patches may or may not',
      apart(term(DB, notBackEnd)),
      elsewhere,
      on(UNCHECKED, UNCHECKED),
      { version: 'v1.35.9' },
    ],
    ['1.36.3 still fails to', apart(term(DB, notBackEnd)), elsewhere, AVOIDED, { version: 'v1.36.3' }],
    ['1.36.7 does not', apart(term(DB, notBackEnd)), elsewhere, on(PASSES), { version: 'v1.36.7' }],
    ['nor does 1.37', apart(term(DB, notBackEnd)), elsewhere, on(PASSES), { version: 'v1.37.0' }],
    ['which matters only if it has such pods', apart(term(DB, notBackEnd)), [db()], AVOIDED, { version: 'v1.35.9' }],
    ['the empty namespace selector', apart(term(DB, { namespaceSelector: {} })), [db({}, 'lab/db')], AVOIDED],
    ['namespaces unread', apart(term(DB, ofBackEnd)), [db()], on(UNCHECKED, UNCHECKED), { unread: ['Namespace'] }],
    [
      'namespaces unread, but selected by name',
      apart(term(DB, byName)),
      [db({}, 'ops/db')],
      AVOIDED,
      { unread: ['Namespace'] },
    ],
  ]);
});

describe("other pods' anti-affinity", () => {
  const REPELLED = on(['repelled']);
  const web = { labels: WEB };
  const picky = db(apart(term(WEB, ofBackEnd)), 'ops/db');
  const nominee = [db({ ...apart(term(WEB)), ...nominatedTo('a') })];
  ruleTable('InterPodAffinity', NODES, [
    ['stops a pod without terms', web, [db(apart(term(WEB)))], REPELLED],
    ['the same term is listed once', web, [db(apart(term(WEB))), db(apart(term(WEB)), 'second')], REPELLED],
    ["is about its owner's namespace", web, [db(apart(term(WEB)), 'ops/db')], on(PASSES)],
    ["unless it selects the pod's", web, [backEnd('shop'), picky], REPELLED],
    ['their affinity never filters', web, [db(near(term(WEB)))], on(PASSES)],
    ["a nominated pod's is missed when the plugin has nothing else to check", web, nominee, on(PASSES)],
    ['but not when it has', { ...web, ...apart(term({ app: 'none' })) }, nominee, { ...REPELLED, b: PASSES }],
    ['nor before 1.27', web, nominee, { ...REPELLED, b: PASSES }, { version: 'v1.26.5' }],
    ['namespaces unread', web, [picky], on(UNCHECKED), { unread: ['Namespace'] }],
    ['pods unread', web, [], on(UNCHECKED, UNCHECKED, UNCHECKED), { unread: ['Pod'] }],
  ]);
});
