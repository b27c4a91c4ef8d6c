import { dump } from 'js-yaml';
import { object } from './builders.js';

export const autoscalerStatus = (status) =>
  object('ConfigMap', 'kube-system/cluster-autoscaler-status', { data: { status } });

export const statusOfGroups = (...groups) =>
  autoscalerStatus(
    dump({
      autoscalerStatus: 'Running',
      nodeGroups: groups.map(({ name, target = 1, max = 10, backOff, health = 'Healthy' }) => ({
        name,
        health: { status: health, cloudProviderTarget: target, minSize: 0, maxSize: max },
        scaleUp: backOff ? { status: 'Backoff', backoffInfo: backOff } : { status: 'NoActivity' },
      })),
    }),
  );
