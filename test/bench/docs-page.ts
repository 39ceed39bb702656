/** Refreshes the generated parts of docs/benchmark.md. */
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { PI_VERSION } from "../bed/standalone.ts";
import { figure } from "./report.ts";

const DOCS = join(import.meta.dirname, "../../docs");

export function machine(): string {
	const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${figure(totalmem() / 2 ** 30)} GiB`;
	return `Measured on ${hardware}, ${type()}, Node ${process.versions.node}, Pi ${PI_VERSION}.`;
}

export function writeSection(name: string, text: string): void {
	const page = join(DOCS, "benchmark.md");
	const [opening, closing] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
	const old = readFileSync(page, "utf8");
	const [start, end] = [old.indexOf(opening), old.indexOf(closing)];
	if (start < 0 || end < start) throw new Error(`${page} needs the markers ${opening} and ${closing}.`);
	writeFileSync(page, `${old.slice(0, start)}${opening}\n\n${text}\n\n${old.slice(end)}`);
}

export function writeChart(svg: string): void {
	writeFileSync(join(DOCS, "context-size.svg"), svg);
}
