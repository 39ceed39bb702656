import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { JsonFile } from "../../src/settings/json-file.ts";
import { type Settings, settingsSchema } from "../../src/settings/schema.ts";

function settingsFile(content?: string | Buffer) {
	const folder = fs.mkdtempSync(join(tmpdir(), "settings-"));
	onTestFinished(() => fs.rmSync(folder, { recursive: true }));
	const path = join(folder, "smart-compaction.json");
	if (content !== undefined) fs.writeFileSync(path, content);
	return {
		folder,
		path,
		file: new JsonFile<Settings>(path, settingsSchema),
		text: () => fs.readFileSync(path, "utf8"),
	};
}

test("a new file holds the version and the changed key alone", async () => {
	const { file, text, folder } = settingsFile();
	await file.update({ thresholdPercent: 80 });
	expect(JSON.parse(text())).toEqual({ version: 1, thresholdPercent: 80 });
	expect(fs.readdirSync(folder)).toEqual(["smart-compaction.json"]);
});

test("a write keeps the other keys, their order, the layout and the file's mode", async () => {
	const before = '{\r\n\t"model": "a/b",\r\n\t"thresholdPercent": 95,\r\n\t"$schema": "x"\r\n}\r\n';
	const { file, text, path } = settingsFile(before);
	fs.chmodSync(path, 0o600);
	await file.update({ thresholdPercent: 80 });
	expect(text()).toBe(before.replace("95", "80"));
	expect(fs.statSync(path).mode & 0o777).toBe(0o600);
});

test("a reader that has the file open sees the old content whole", async () => {
	const { file, path } = settingsFile('{"enabled":true}');
	const reader = fs.openSync(path, "r");
	onTestFinished(() => fs.closeSync(reader));
	await file.update({ enabled: false });
	expect(fs.readFileSync(reader, "utf8")).toBe('{"enabled":true}');
	expect((await file.read()).enabled).toBe(false);
});

test.each([true, false])("a symbolic link stays one (target exists: %s)", async (exists) => {
	const { file, path, folder } = settingsFile();
	if (exists) fs.writeFileSync(join(folder, "dotfile.json"), "{}");
	fs.symlinkSync("dotfile.json", path);
	await file.update({ enabled: false });
	expect(fs.lstatSync(path).isSymbolicLink()).toBe(true);
	expect(JSON.parse(fs.readFileSync(join(folder, "dotfile.json"), "utf8")).enabled).toBe(false);
});

test("two processes lose none of each other's keys, though one writes through a link", async () => {
	const { path, folder, text } = settingsFile("{}");
	const link = join(folder, "link.json");
	fs.symlinkSync(path, link);
	const writer = `
		import { existsSync, writeFileSync } from "node:fs";
		import { JsonFile } from ${JSON.stringify(new URL("../../src/settings/json-file.ts", import.meta.url).href)};
		const [path, own, other] = process.argv.slice(1);
		const file = new JsonFile(path, { type: "object" });
		await file.update({});
		writeFileSync(own, "");
		while (!existsSync(other)) await new Promise((resolve) => setTimeout(resolve, 1));
		for (let key = 0; key < 30; key++) await file.update({ [own + key]: true });`;
	const write = (...args: string[]) =>
		promisify(execFile)(process.execPath, ["--input-type=module", "-e", writer, ...args], { cwd: folder });
	await Promise.all([write(path, "a", "b"), write(link, "b", "a")]);
	expect(Object.keys(JSON.parse(text()))).toHaveLength(60);
});

test("the lock of a process that died does not block writes", async () => {
	const { file, path } = settingsFile("{}");
	fs.mkdirSync(`${path}.lock`);
	fs.utimesSync(`${path}.lock`, 0, 0);
	await file.update({ enabled: false });
	expect((await file.read()).enabled).toBe(false);
});

test.each([
	['{"enabled": true,}', /not valid JSON/],
	["[]", /must hold a JSON object/],
	['{"version": 2}', /version 2 .* Update the extension/],
	['{"thresholdmode": "hard"}', /Did you mean "thresholdMode"/],
	['{"thresholdPercent": "95", "model": "gpt"}', /model cannot be "gpt".*thresholdPercent must be number/],
	[Buffer.from("\ufeff{}", "utf16le"), /UTF-8/],
	[Buffer.from('{"instructions": "Résumé"}', "latin1"), /not UTF-8/],
])("a broken file is named with its cause and never overwritten: %s", async (content, cause) => {
	const { file, path } = settingsFile(content);
	await expect(file.read()).rejects.toThrow(cause);
	await expect(file.update({ enabled: false })).rejects.toThrow(path);
	expect(fs.readFileSync(path)).toEqual(Buffer.from(content));
});

test("an invalid change is refused without blaming the file", async () => {
	const { file, text } = settingsFile("{}");
	await expect(file.update({ thresholdPercent: 101 })).rejects.toThrow(/^thresholdPercent .* Nothing was changed\.$/);
	expect(text()).toBe("{}");
});

test.skipIf(process.getuid?.() === 0)("a read-only file is not replaced", async () => {
	const { file, path, text } = settingsFile("{}");
	fs.chmodSync(path, 0o444);
	await expect(file.update({ enabled: false })).rejects.toThrow(/cannot be written/);
	expect(text()).toBe("{}");
});

test("a byte order mark and a blank file are read like clean ones", async () => {
	expect((await settingsFile('\ufeff{"enabled": false}\r\n').file.read()).enabled).toBe(false);
	expect(await settingsFile(" \n").file.read()).toEqual(await settingsFile().file.read());
});

test("a key that is a path is named as it is written", async () => {
	const file = new JsonFile(settingsFile('{"/home/~me": "yes"}').path, { additionalProperties: { type: "boolean" } });
	await expect(file.read()).rejects.toThrow("/home/~me must be boolean");
});
