import { createReadStream } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, isAbsolute, relative, resolve, sep } from "node:path";
import { buffer } from "node:stream/consumers";
import { Type } from "typebox";
import { definePlugin, head, messageOf, plainText, type Run } from "../../src/index.ts";

const BUDGET_SHARE = 0.02;
const MAX_BYTES_PER_CHAR = 4;

/** The project is not ours to trust: a link in it must not bring a private file into the conversation. */
async function locate(path: string, cwd: string): Promise<string> {
	const expanded = path.replace(/^~(?=[/\\])/, () => homedir());
	if (isAbsolute(expanded)) return expanded;
	const named = resolve(await realpath(cwd), expanded);
	const real = await realpath(named);
	const inside = relative(await realpath(cwd), real);
	if (real !== named && (inside.split(sep)[0] === ".." || isAbsolute(inside))) {
		throw new Error("it links to a file outside the working directory; name that file by its absolute path");
	}
	return real;
}

async function readStart(file: string, maxChars: number): Promise<string> {
	if (!(await stat(file)).isFile()) throw new Error("it is not a regular file");
	const bytes = await buffer(createReadStream(file, { end: (maxChars + 1) * MAX_BYTES_PER_CHAR }));
	// `stream` lets the last character be incomplete.
	const text = plainText(new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true }));
	const note = "\n[… the rest of the file is left out …]";
	return text.length <= maxChars ? text.trim() : head(text, maxChars - note.length) + note;
}

/** Appends files to the checkpoint, each as a section. They are read anew at every compaction. */
export default definePlugin({
	name: "file-sections",
	options: Type.Object({
		files: Type.Array(
			Type.Object({
				path: Type.String({ minLength: 1, description: "Absolute, under ~/, or relative to Pi's working directory." }),
				title: Type.Optional(Type.String({ minLength: 1, description: "The heading. Without it, the file's name." })),
				optional: Type.Optional(Type.Boolean({ description: "True spares the warning when the file is missing." })),
			}),
			{ default: [], description: "The files, in order." },
		),
		maxChars: Type.Integer({ default: 8000, minimum: 100, description: "The most characters taken from one file." }),
	}),
	apply(hooks, { files, maxChars }) {
		for (const { path, title = basename(path), optional } of files) {
			const needs = (run: Run): number => run.room(BUDGET_SHARE, maxChars);
			hooks.section({ id: `file-${path}`, title, rank: 40, needs, least: 100 }, async (run, room) => {
				try {
					return await readStart(await locate(path, run.session.cwd), room);
				} catch (error) {
					const isExpected = optional && (error as NodeJS.ErrnoException).code === "ENOENT";
					if (!isExpected) run.warn(`${path} was left out of the checkpoint: ${messageOf(error)}.`);
					return undefined;
				}
			});
		}
	},
});
