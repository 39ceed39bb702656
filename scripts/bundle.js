// Writes dist/pi.cjs, which src/load.ts loads in place of some three hundred TypeScript files.
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import writeFileAtomic from "write-file-atomic";

const ROOT = join(import.meta.dirname, "..");
/** Every start needs these. The other libraries load on first use. */
const INLINED = ["tapable", "fastest-levenshtein"];

export default async function bundle() {
	const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
	const startedAt = Date.now();
	const { outputFiles, metafile } = await build({
		absWorkingDir: ROOT,
		entryPoints: ["src/activate.ts"],
		bundle: true,
		write: false,
		metafile: true,
		platform: "node",
		format: "cjs",
		external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name)),
		define: { "import.meta.url": "bundleUrl" },
		// A function, so that Pi's own modules can be handed in and /reload starts afresh.
		// Node's compile cache holds it only if it stands in parentheses.
		banner: { js: "exports.start = (function (require, bundleUrl) { const module = {};" },
		footer: { js: "return module.exports; });" },
	});
	const sources = Object.keys(metafile.inputs).filter((path) => !path.includes("node_modules/"));
	// A file that was saved during the build gets a time that it does not have.
	const times = sources.map((path) => [path, Math.min(statSync(join(ROOT, path)).mtimeMs, startedAt)]);
	mkdirSync(join(ROOT, "dist"), { recursive: true });
	const text = `${outputFiles[0].text}exports.sources = ${JSON.stringify(times)};\n`;
	await writeFileAtomic(join(ROOT, "dist/pi.cjs"), text);
}
