/** `npm run bench`. The method is in docs/benchmark.md. */
import { availableParallelism, loadavg } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import bundle from "../../scripts/bundle.js";
import { machine, writeChart, writeSection } from "./docs-page.ts";
import { PARTS } from "./parts.ts";
import { readScript } from "./replay/script.ts";
import { briefMarkdown, figure, markdown, type Target } from "./report.ts";

const USAGE = `Usage: npm run bench -- [session files] [--only <part>]... [--write-docs]

  session files   Replayed and searched in place of generated sessions. They are only read.
  --only <part>   Runs the parts whose names begin like this:
                  ${Object.keys(PARTS).join(", ")}
  --write-docs    Writes the results to docs/benchmark.md and docs/context-size.svg.`;

async function readArguments() {
	const { values, positionals } = parseArgs({
		allowPositionals: true,
		options: { only: { type: "string", multiple: true }, "write-docs": { type: "boolean" }, help: { type: "boolean" } },
	});
	const { only = [""] } = values;
	const named = (prefix: string) => Object.keys(PARTS).filter((name) => name.startsWith(prefix));
	for (const prefix of only) if (named(prefix).length === 0) throw new Error(`There is no part "${prefix}".`);
	// npm runs scripts in the package's directory, not in the user's.
	const files = positionals.map((file) => resolve(process.env.INIT_CWD ?? "", file));
	for (const file of files) await readScript(file, (damage) => console.error(`${file}: ${damage}`));
	return { parts: new Set(only.flatMap(named)), files, writesDocs: values["write-docs"], help: values.help };
}

const { parts, files, writesDocs, help } = await readArguments().catch((error) => {
	console.error(`${error.message}\n\n${USAGE}`);
	process.exit(2);
});

if (help) console.log(USAGE);
else {
	await bundle();
	console.log(machine());
	if (loadavg()[0] > availableParallelism() / 2) {
		console.error(`The load average is ${figure(loadavg()[0], 1)}: times are reliable only on a quiet machine.`);
	}
	const targets: Target[] = [];
	for (const part of parts) {
		console.log(`\n## ${part}\n`);
		try {
			const report = await PARTS[part](files);
			console.log(markdown(report));
			targets.push(...report.targets);
			if (!writesDocs) continue;
			writeSection("machine", machine());
			writeSection(part, briefMarkdown(report));
			if (report.chart) writeChart(report.chart);
		} catch (error) {
			console.error(`${part} could not be measured:`, error);
			process.exitCode = 1;
		}
	}
	console.log(`\n${targets.filter(({ met }) => met).length} of ${targets.length} targets met.`);
}
