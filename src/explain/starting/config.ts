import { missingConfigIn, volumeNamedIn, type MissingConfig } from '../../events/kubelet.js';
import { mentions } from '../../events/log-lines.js';
import { SECRET_WRITERS } from '../../knowledge/owners.js';
import { present, uniqueBy } from '../../model/collections.js';
import { listing } from '../../model/edit.js';
import { reporterOf } from '../../model/history.js';
import { namespaceOf } from '../../model/kinds.js';
import { defineCauses, type Finding } from '../finding.js';
import { customOwnersOf, heardIn, type Heard } from '../ties/debt.js';
import { eventsWith, type Start } from './start.js';

export const CONFIG_CAUSES = defineCauses('start-up', {
  /**
   * The kubelet says that a ConfigMap used by a volume or a container's environment does not exist. **Fix:** Create
   * it or correct the name. The kubelet keeps trying.
   */
  ConfigMapMissing: {},
  /** The same as `ConfigMapMissing`, for a Secret. A Job, Certificate, ExternalSecret or SealedSecret that is to
   * write it is quoted. **Fix:** Create it or correct the name. */
  SecretMissing: {},
  /**
   * The Secret or ConfigMap exists, but the kubelet does not find the key in it. **Fix:** Add the key or correct its
   * name. The command shown lists the keys without their values.
   */
  ConfigKeyMissing: {},
});

interface Use extends MissingConfig {
  /** Such as `container app` or `volume certs`. */
  user: string;
  reason: string;
}

const KEY_NAMES = '-o=go-template={{range $key, $_ := .data}}{{println $key}}{{end}}';
const RETRIES = 'The kubelet keeps trying, so the pod need not be deleted.';

function usesOf(start: Start): Use[] {
  const mounted = eventsWith(start, 'FailedMount').flatMap((event) => {
    const volume = volumeNamedIn(event);
    const { secret, configMap } = start.pod.spec.volumes?.find(({ name }) => name === volume) ?? {};
    const [user, named] = [volume ? `volume ${volume}` : 'a volume', secret?.secretName ?? configMap?.name];
    return missingConfigIn(event.message).map((it) => ({ ...it, name: it.name ?? named, user, reason: 'FailedMount' }));
  });
  const read = start.containers
    .filter(({ reason }) => reason === 'CreateContainerConfigError')
    .flatMap(({ title: user, reason, message }) => missingConfigIn(message).map((it) => ({ ...it, user, reason })));
  return uniqueBy([...mounted, ...read], ({ kind, name, key }) => [kind, name, key].join('/'));
}

/** Whoever should write the object may say on the pod why it does not. */
function writersWarning(name: string, { pod, snapshot }: Start): Heard | undefined {
  const event = snapshot
    .eventsAbout(pod)
    .find(({ type, message = '' }) => type === 'Warning' && mentions(message, name) && !missingConfigIn(message)[0]);
  const who = event && reporterOf(event);
  return who && who !== 'kubelet' ? heardIn(event, who) : undefined;
}

function finding(use: Use, start: Start): Finding {
  const { kind, name, key, user, reason, namespace = namespaceOf(start.pod) } = use;
  const object = name ? `${kind} ${name}` : `a ${kind}`;
  const culprit = `${kind}/${namespace}/${name ?? ''}`;
  if (key !== undefined) {
    const calls = name ? listing(kind.toLowerCase(), namespace, name, KEY_NAMES) : [];
    const notes = present([name && 'This lists the names of its keys, without their values.', RETRIES]);
    return CONFIG_CAUSES.ConfigKeyMissing({
      headline: `${object} has no key ${key}`,
      message: `${reason}: ${user} reads key ${key} of ${object}, which exists without it.`,
      culprit,
      advice: { title: `add the key, or name one that the ${kind} has`, calls, notes },
    });
  }
  const heard = name ? writersWarning(name, start) : undefined;
  const title = heard ? `mend what ${heard.who} reports` : `create ${object}, or name one that exists`;
  const writers = { kinds: kind === 'Secret' ? SECRET_WRITERS : [], owners: customOwnersOf(start.pod, start.snapshot) };
  return CONFIG_CAUSES[`${kind}Missing`]({
    headline: `${object} does not exist`,
    message: `${reason} on ${start.nodeName}: ${user} needs ${object}, which is not in namespace ${namespace}.`,
    culprit,
    heard,
    debt: name ? { role: 'writer', program: name, names: [name], ...writers } : undefined,
    advice: { title, calls: listing(`${kind.toLowerCase()}s`, namespace), notes: [RETRIES] },
  });
}

/** From the kubelet's words alone: Secrets are never read. */
export const missingConfig = (start: Start): Finding[] => usesOf(start).map((use) => finding(use, start));
