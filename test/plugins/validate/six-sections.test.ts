import { describe, expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../../src/testing/index.ts";

const chat = (text = "Go") => conversation({ cwd: "/no/such/project" }).user(text);
const six = (line) => [1, 2, 3, 4, 5, 6].map(line).join("\n");

describe("the six sections", () => {
	test.each([
		["level 1", six((n) => `# ${n}. Title\nBody`)],
		["mixed levels", six((n) => `${"#".repeat(1 + (n % 3))} ${n}) Title\nBody`)],
		["bold headings", six((n) => `### **${n}. Title**\nBody`)],
		["bold lines", six((n) => `**${n}. Title**\nBody`)],
		["bold with the text inline", six((n) => `**${n}. Title:** Body`)],
		["a number, then bold", `# Checkpoint\n${six((n) => `${n}. **Title**\n   - Body\n`)}`],
		["plain lines", six((n) => `${n}. Title\nBody\n`)],
		["Spanish", six((n) => `## Sección ${n}: Título\nCuerpo`)],
		["Chinese", six((n) => `## ${n}、目标\n内容`)],
		["CRLF", six((n) => `## ${n}. Title\r\nBody\r`)],
		[
			"lists and subheadings inside",
			six((n) => `## ${n}. Title\n1. a\n2. b\n### ${n}.1 More\n### 1. x\n### 2. y\nBody`),
		],
		["a fence with headings inside", six((n) => `## ${n}. Title\n\`\`\`md\n## 1. Code\n\`\`\``)],
	])("are recognised: %s", async (_style, text) => {
		expect((await compact(chat(), { replies: [text] })).details.attempts).toBe(1);
	});

	test.each([
		["one is missing", sixSections().replace("## 4.", "##"), "section 4 of six is missing"],
		["one is empty", sixSections().replace("Scripted text for part 6.", ""), "section 6 is empty"],
		["a list in a section", `## 1. Goal\n${six((n) => `${n}. Step\n   more`)}`, "section 2 of six is missing"],
		["subheadings in a section", `## 1. Goal\n${six((n) => `### ${n}. Step\nmore`)}`, "section 2 of six is missing"],
		["a bold list under a heading", `## Plan\n${six((n) => `${n}. **Step**: do it`)}`, "numbered list"],
		["a bare list", six((n) => `${n}. Step`), "numbered list"],
		["a fence", `Here:\n\`\`\`\n${sixSections()}\n\`\`\``, "section 1 of six is missing"],
	])("are not there: %s", async (_kind, text, problem) => {
		expect((await failedCompaction(chat(), { replies: [text] })).error.message).toContain(problem);
	});
});
