import TestRunner from 'jest-runner';

/** One control plane at a time is as much as a small machine can run. */
export default class SerialRunner extends TestRunner {
  isSerial = true;
}
