import { expect, test } from "vitest";
import { compare } from "./control.ts";

const FAULT = "agent: overflow";

test.each([
	{ stopReason: "error", faults: [FAULT] },
	{ stopReason: "error", faults: [] },
	{ stopReason: "aborted", faults: ["summarizer: HTTP 500"] },
	{ stopReason: "toolUse", faults: [] },
	{ stopReason: undefined, faults: [] },
])("the control fails a run that Pi finished and we ended with %j", (ours) => {
	expect(() => compare(ours, { stopReason: "stop", faults: [FAULT] })).toThrow("Pi alone finished");
});

test.each([
	[{ faults: [FAULT] }, "hadTimedMessage"],
	[{ faults: ["agent: overflow"] }, "hadNothingToCompact"],
	[{ faults: ["agent: HTTP 413"] }, "hadNothingToCompact"],
])("the control excuses an error after %j, which Pi met too, only with %s", (met, excuse) => {
	const ending = (more: object) => compare({ stopReason: "error", ...met, ...more }, { stopReason: "stop", ...met });
	expect(ending({ [excuse]: true })).toMatch(/^lost to/);
	expect(() => ending({})).toThrow("Pi alone finished");
});

test("the control excuses an error after a fault that Pi did not meet", () => {
	const ours = { stopReason: "error", faults: [FAULT, FAULT] };
	expect(compare(ours, { stopReason: "stop", faults: [FAULT] })).toMatch(/did not meet/);
});
