// What another oclif CLI loads: `oclif.commands` in package.json points here.
import { WhyPending } from './commands/why-pending.js';

export const COMMANDS = { [WhyPending.id]: WhyPending };
