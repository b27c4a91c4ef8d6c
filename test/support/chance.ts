import fc from 'fast-check';

const arbitrary = (value) => (value instanceof fc.Arbitrary ? value : fc.constant(value));

/** One of several values or arbitraries. Repeat one to favour it. */
export const pick = (...choices) => fc.oneof(...choices.map(arbitrary));

/** The value in `percent` of cases, else undefined. */
export const sometimes = (percent, value) =>
  fc.oneof(
    { weight: 100 - percent, arbitrary: fc.constant(undefined) },
    { weight: percent, arbitrary: arbitrary(value) },
  );

/** An object whose fields are values or arbitraries. */
export const shape = (fields) =>
  fc.record(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, arbitrary(value)])), {
    noNullPrototype: true,
  });

/** A list of those that came out defined. */
export const listOf = (...items) =>
  fc.tuple(...items.map(arbitrary)).map((list) => list.flat().filter((item) => item !== undefined));

export const between = (minLength, maxLength, item) => fc.array(item, { minLength, maxLength, size: 'max' });

export const someOf = (values) => fc.subarray(values, { minLength: 1, maxLength: Math.min(2, values.length) });

/** The fields of several objects together. */
export const merged = (...parts) => fc.tuple(...parts.map(arbitrary)).map((objects) => Object.assign({}, ...objects));
