import type { Finding } from '../finding.js';
import { stated } from '../wording.js';

export const deviceFinding = (draft: Omit<Finding, 'message' | 'rules'>): Finding =>
  stated({ ...draft, rules: ['DynamicResources'] });
