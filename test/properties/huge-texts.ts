import { sixSections } from "../../src/testing/index.ts";

export const SIZE = 1_000_000;

export type Shape = [start: string, repeated: string, end?: string];
export const grow = ([start, repeated, end = ""]: Shape, size = SIZE) =>
	start + repeated.repeat(size / repeated.length) + end;

/** Most of these answers are rejected as loops. */
export const orValid = (text: string) => [sixSections(text), sixSections()];
